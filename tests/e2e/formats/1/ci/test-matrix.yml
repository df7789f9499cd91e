linux:
  pull-request:
    - { ARCH: amd64, PY_VER: '3.11', CUDA_VER: '13.0.2', ENV: { MODE: quick } }
  nightly:
    - matrix: { ARCH: [amd64, arm64], PY_VER: ['3.14', '3.14t'], CUDA_VER: ['12.9.1', '13.0.2'], GPU: [l4] }
      exclude: [{ ARCH: arm64, free_threaded: true }]
