# Shaped like the matrices of RAPIDS' shared workflows, with two keys that cumatrix does not know.
linux:
  pull-request:
    - { ARCH: amd64, PY_VER: '3.11', CUDA_VER: '12.2.2', LINUX_VER: rockylinux8, GPU: l4,   DRIVER: earliest, DEPENDENCIES: oldest }
    - { ARCH: amd64, PY_VER: '3.13', CUDA_VER: '13.0.2', LINUX_VER: ubuntu24.04, GPU: h100, DRIVER: latest }
    - { ARCH: arm64, PY_VER: '3.12', CUDA_VER: '12.9.1', LINUX_VER: ubuntu22.04, GPU: a100, DRIVER: latest }
  nightly:
    - matrix:
        ARCH: [amd64, arm64]
        PY_VER: '3.13'
        CUDA_VER: ['12.9.1', '13.0.2']
        LINUX_VER: [rockylinux8, ubuntu24.04]
        GPU: l4
        DRIVER: latest
      exclude:
        - { ARCH: arm64, GLIBC: '<2.35' }
