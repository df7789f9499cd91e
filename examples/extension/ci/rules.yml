# One CUDA extension: this run's wheel, its test group, and a toolkit of the row's series.
packages:
  fastconv: .

runner: '{os}-{ARCH}-gpu-{GPU}'

install:
  wheel: { artifact: 'fastconv[cu{cuda_major}]', groups: test }
  toolkit: { require: 'cuda-toolkit[nvrtc]=={cuda_series}.*' }

steps:
  - id: test
    install: [wheel, toolkit]
    suite: true
    run: pytest tests --junitxml=junit.xml
    junit: junit.xml
    timeout: 20m

release:
  python: ['3.11', '3.12', '3.13', '3.14']
  platforms: [linux-64, linux-aarch64, win-64]
