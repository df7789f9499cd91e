# The "floor" policy, which followed that of rules.yml. A row that matches neither pin gets the oldest
# bindings that the cuda-core wheel under test allows, read from that wheel's own metadata.
# To adopt it, put this `bindings` group in place of the one in rules.yml; the rest here only lets
# the file stand alone.

packages:
  cuda-pathfinder: cuda_pathfinder
  cuda-bindings: cuda_bindings
  cuda-core: cuda_core

vars:
  all: [{ unless: { LOCAL_CTK: 1 }, value: '[all]' }]
  cu: [{ unless: { LOCAL_CTK: 1 }, value: '[cu{cuda_major}]' }]

env: { BINDINGS_SOURCE: '{bindings}' }

install:
  bindings:
    - { when: { cuda_vs_build: same }, source: main, artifact: 'cuda-bindings{all}' }
    - when: { cuda_series: '{versions.cuda.prev_build.version:series}' }
      source: backport
      artifact: 'cuda-bindings{all}'
    - { source: floor, floor: { package: cuda-bindings, of: 'cuda-core[cu{cuda_major}]' } }
  core: { artifact: [cuda-pathfinder, 'cuda-core{cu}'], require: 'cuda-toolkit=={cuda_series}.*' }
