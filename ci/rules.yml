vars:
  toolkit_from: [{ when: { LOCAL_CTK: 1 }, value: local }, { value: wheels }]
  with_torch: [{ when: { TORCH_VER: '*' }, value: ', torch {TORCH_VER}' }]

name: 'Python {PY_VER}, CUDA {CUDA_VER} ({toolkit_from}), {GPU}{with_torch}'
runner: '{os}-{ARCH}-gpu-{GPU}'

# With no `steps`, each cell installs every group and runs the conformance suite.
install:
  bindings:
    - { source: published, require: ['cuda-bindings=={cuda_major}.*', cuda-pathfinder] }
  core:
    # This extra holds cuda-bindings to the oldest that cuda-core supports, and adds no toolkit wheels.
    - { source: published, require: ['cuda-core[minimal-sysctk{cuda_major}]>=1.3', numpy] }
  toolkit:
    - { when: { LOCAL_CTK: 1 }, source: local }
    # The oldest toolkit is also the test that NVRTC and the runtime are enough.
    - { when: { cuda_series: '12.6' }, source: wheels, require: ['cuda-toolkit[nvrtc,cudart]=={CUDA_VER}'] }
    - { source: wheels, require: ['cuda-toolkit[nvrtc,cudart,nvjitlink]=={CUDA_VER}'] }
  torch:
    - { when: { TORCH_VER: '*' }, source: published, require: ['torch=={TORCH_VER}'] }

waive:
  - when: { TORCH_VER: '2.10.0' }
    reason: torch 2.10 pins a cuda-bindings older than cuda-core 1.3 accepts
    until: 2027-06-30
  - when: { TORCH_VER: '2.11.0', PY_VER: '3.15' }
    reason: torch 2.11 has no wheels for Python 3.15
    until: 2027-06-30
