# cuda-bindings, cuda-core and cuda-pathfinder as they are published. LOCAL_CTK 1 takes the CUDA
# Toolkit from the machine, and 0 from wheels. After a change here, run scripts/record.py.
linux:
  pull-request:
    - { ARCH: amd64, PY_VER: '3.11',  CUDA_VER: '12.9.1', LOCAL_CTK: 0, GPU: v100 }
    - { ARCH: amd64, PY_VER: '3.12',  CUDA_VER: '12.6.3', LOCAL_CTK: 0, GPU: h100 }
    - { ARCH: amd64, PY_VER: '3.12',  CUDA_VER: '13.0.2', LOCAL_CTK: 1, GPU: h100 }
    - { ARCH: amd64, PY_VER: '3.13',  CUDA_VER: '12.9.1', LOCAL_CTK: 1, GPU: t4 }
    - { ARCH: amd64, PY_VER: '3.14',  CUDA_VER: '13.5.1', LOCAL_CTK: 1, GPU: rtxpro6000 }
    - { ARCH: amd64, PY_VER: '3.14t', CUDA_VER: '13.5.1', LOCAL_CTK: 0, GPU: l4 }
    - { ARCH: amd64, PY_VER: '3.15',  CUDA_VER: '12.9.1', LOCAL_CTK: 0, GPU: l4 }
    - { ARCH: arm64, PY_VER: '3.11',  CUDA_VER: '13.5.1', LOCAL_CTK: 1, GPU: a100 }
    - { ARCH: arm64, PY_VER: '3.13',  CUDA_VER: '12.9.1', LOCAL_CTK: 0, GPU: a100 }
    - { ARCH: arm64, PY_VER: '3.15',  CUDA_VER: '13.5.1', LOCAL_CTK: 0, GPU: gh200 }
  nightly:
    - matrix:
        ARCH: [amd64, arm64]
        PY_VER: ['3.11', '3.12', '3.13', '3.14', '3.14t', '3.15']
        CUDA_VER: ['12.9.1', '13.5.1']
        LOCAL_CTK: [0, 1]
        GPU: [l4]
      cover: 2
    # Each torch on PyPI is built for one toolkit, which its row must name.
    - { ARCH: amd64, PY_VER: '3.11',  CUDA_VER: '12.8.1', LOCAL_CTK: 0, GPU: l4,    TORCH_VER: '2.9.1' }
    - { ARCH: amd64, PY_VER: '3.12',  CUDA_VER: '12.8.1', LOCAL_CTK: 0, GPU: l4,    TORCH_VER: '2.10.0' }
    - { ARCH: amd64, PY_VER: '3.12',  CUDA_VER: '13.0.2', LOCAL_CTK: 0, GPU: h100,  TORCH_VER: '2.11.0' }
    - { ARCH: amd64, PY_VER: '3.15',  CUDA_VER: '13.0.2', LOCAL_CTK: 0, GPU: h100,  TORCH_VER: '2.11.0' }
    - { ARCH: amd64, PY_VER: '3.14t', CUDA_VER: '13.2.2', LOCAL_CTK: 0, GPU: h100,  TORCH_VER: '2.16.0' }
    - { ARCH: arm64, PY_VER: '3.13',  CUDA_VER: '13.2.2', LOCAL_CTK: 0, GPU: gh200, TORCH_VER: '2.16.0' }

windows:
  pull-request:
    - { ARCH: amd64, PY_VER: '3.12',  CUDA_VER: '12.9.1', LOCAL_CTK: 0, GPU: rtx4090, DRIVER_MODE: WDDM }
    - { ARCH: amd64, PY_VER: '3.14',  CUDA_VER: '13.5.1', LOCAL_CTK: 1, GPU: l4,      DRIVER_MODE: TCC }
  nightly:
    - { ARCH: amd64, PY_VER: '3.11',  CUDA_VER: '13.5.1', LOCAL_CTK: 0, GPU: l4,      DRIVER_MODE: MCDM }
    - { ARCH: amd64, PY_VER: '3.13',  CUDA_VER: '12.9.1', LOCAL_CTK: 1, GPU: t4,      DRIVER_MODE: TCC }
    - { ARCH: amd64, PY_VER: '3.14t', CUDA_VER: '12.9.1', LOCAL_CTK: 0, GPU: rtx4090, DRIVER_MODE: WDDM }
    - { ARCH: amd64, PY_VER: '3.15',  CUDA_VER: '13.5.1', LOCAL_CTK: 0, GPU: rtx4090, DRIVER_MODE: WDDM }
