cuda:
  build:
    version: '13.3.0'
  prev_build:
    version: '12.9.1'
