import os
import sysconfig

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

GPUS = [89]
NVCC = ["nvcc", "-shared", "-Xcompiler", "-fPIC", "-I", sysconfig.get_path("include")]
NVCC += [f"-gencode=arch=compute_{gpu},code=sm_{gpu}" for gpu in GPUS]


class BuildWithNvcc(build_ext):
    def build_extension(self, extension: Extension) -> None:
        out = self.get_ext_fullpath(extension.name)
        os.makedirs(os.path.dirname(out), exist_ok=True)
        self.spawn([*NVCC, *extension.sources, "-o", out])


setup(
    ext_modules=[Extension("saxpy._native", ["src/native.cu"], py_limited_api=True)],
    cmdclass={"build_ext": BuildWithNvcc},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
