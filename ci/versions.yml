cuda:
  build:
    version: '13.5.1'
  prev_build:
    version: '12.9.1'
python:
  supported: ['3.11', '3.12', '3.13', '3.14', '3.14t', '3.15']
