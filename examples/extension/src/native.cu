#define Py_LIMITED_API 0x030B0000
#include <Python.h>

__host__ __device__ float one(float a, float x, float y) {
  return a * x + y;
}

__global__ void kernel(int n, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = one(a, x[i], y[i]);
}

static cudaError_t on_gpu(int n, float a, const float* x, float* y) {
  const size_t size = n * sizeof(float);
  float* both = nullptr;
  cudaError_t error = cudaMalloc(&both, 2 * size);
  if (!error) error = cudaMemcpy(both, x, size, cudaMemcpyHostToDevice);
  if (!error) error = cudaMemcpy(both + n, y, size, cudaMemcpyHostToDevice);
  if (!error) {
    kernel<<<(n + 255) / 256, 256>>>(n, a, both, both + n);
    error = cudaGetLastError();
  }
  if (!error) error = cudaMemcpy(y, both + n, size, cudaMemcpyDeviceToHost);
  cudaFree(both);
  return error;
}

static PyObject* saxpy(PyObject*, PyObject* arguments) {
  float a;
  Py_buffer x, y;
  int gpu;
  if (!PyArg_ParseTuple(arguments, "fy*w*p", &a, &x, &y, &gpu)) return nullptr;
  const int n = (x.len < y.len ? x.len : y.len) / sizeof(float);
  float *in = (float*)x.buf, *out = (float*)y.buf;
  for (int i = 0; !gpu && i < n; ++i) out[i] = one(a, in[i], out[i]);
  const cudaError_t error = gpu ? on_gpu(n, a, in, out) : cudaSuccess;
  PyBuffer_Release(&x);
  PyBuffer_Release(&y);
  if (error) return PyErr_Format(PyExc_RuntimeError, "%s", cudaGetErrorString(error));
  Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"saxpy", saxpy, METH_VARARGS, nullptr}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", nullptr, -1, methods};
PyMODINIT_FUNC PyInit__native() {
  return PyModule_Create(&definition);
}
