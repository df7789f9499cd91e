linux:
  laptop:
    - { ARCH: amd64, PY_VER: '3.11', CUDA_VER: none }
  pull-request:
    - matrix:
        ARCH: amd64
        PY_VER: ['3.11', '3.14']
        CUDA_VER: '13.0.2'
        GPU: [t4, l4]
