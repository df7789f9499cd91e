defaults: { GLIBC: '2.35' }
runner: [{ when: { GPU: '*' }, value: 'gpu-{GPU}' }, ubuntu-latest]
env:
  SAXPY_DEVICE: [{ when: { GPU: '*' }, value: cuda }, cpu]

install:
  wheel: { artifact: saxpy, from: ., groups: test }
  toolkit: { unless: { CUDA_VER: none }, require: 'cuda-toolkit[nvrtc]=={cuda_series}.*' }

steps:
  - id: test
    install: [wheel, toolkit]
    suite: true
    run: pytest tests
