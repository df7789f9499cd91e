- id: cumatrix-lint
  name: cumatrix lint
  description: Finds faults in the test matrix, its pins and its rules. Uses the cumatrix on PATH.
  language: system
  entry: cumatrix lint
  # The rules may name pyproject.toml files and pins anywhere, and lint needs no network.
  always_run: true
  pass_filenames: false

- id: cumatrix-lint-from-source
  name: cumatrix lint
  description: The same, with a cumatrix that pre-commit compiles. Needs a compiler and the libraries.
  language: python
  entry: cumatrix lint
  always_run: true
  pass_filenames: false
