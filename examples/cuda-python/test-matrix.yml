# A small matrix in cuda-python's form, with a row for each branch of rules.yml. It is not theirs.
linux:
  pull-request:
    - { ARCH: amd64, PY_VER: '3.12',  CUDA_VER: '12.9.1', LOCAL_CTK: 1, GPU: t4,   DRIVER: latest }
    - { ARCH: amd64, PY_VER: '3.13',  CUDA_VER: '13.0.2', LOCAL_CTK: 0, GPU: a100, DRIVER: earliest, FLAVOR: wsl }
    - { ARCH: amd64, PY_VER: '3.15',  CUDA_VER: '13.3.0', LOCAL_CTK: 0, GPU: h100, DRIVER: '610.43.02' }
    - { ARCH: arm64, PY_VER: '3.14t', CUDA_VER: '13.3.0', LOCAL_CTK: 1, GPU: l4,   DRIVER: latest, GPU_COUNT: 2 }
  nightly:
    - &nightly { ARCH: amd64, PY_VER: '3.13', CUDA_VER: '13.3.0', LOCAL_CTK: 0, GPU: l4, DRIVER: latest }
    - { <<: *nightly, CUDA_VER: '12.6.3', ENV: { MODE: nightly-pytorch, TORCH_VER: '2.11.0', TORCH_CUDA: cu126 } }
    - { <<: *nightly, CUDA_VER: '13.0.2', ENV: { MODE: nightly-pytorch, TORCH_VER: latest, TORCH_CUDA: cu130 } }
    - { <<: *nightly, ENV: { MODE: nightly-numba-cuda } }
    - { <<: *nightly, ENV: { MODE: nightly-numba-cuda-mlir } }
    - { <<: *nightly, ENV: { MODE: nightly-cuda-core } }
windows:
  pull-request:
    - { ARCH: amd64, PY_VER: '3.11',  CUDA_VER: '13.3.0', LOCAL_CTK: 0, GPU: l4,   DRIVER: latest, DRIVER_MODE: MCDM }
