linux:
  pull-request:
    - { ARCH: amd64, PY_VER: '3.11', CUDA_VER: '12.9.1', GPU: t4 }
    - { ARCH: arm64, PY_VER: '3.14', CUDA_VER: '13.0.2', GPU: l4 }
  nightly:
    - matrix:
        ARCH: amd64
        PY_VER: ['3.11', '3.12', '3.13', '3.14']
        CUDA_VER: ['12.9.1', '13.0.2']
        GPU: [v100, h100]
      exclude:
        - { GPU: v100, cuda_major: '>=13' }
windows:
  pull-request:
    - { ARCH: amd64, PY_VER: '3.13', CUDA_VER: '13.0.2', GPU: l4 }
