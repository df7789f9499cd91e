# The same pins in the second schema. Both rules files work with either.
schema_version: 2
cuda:
  bindings:
    package_roots:
      cuda_bindings_12: { toolkit_version: '12.9.1', release_status: maintenance }
      cuda_bindings_13: { toolkit_version: '13.3.0', release_status: current }
python:
  supported: ['3.11', '3.12', '3.13', '3.14', '3.14t', '3.15']
