runner: '{os}-{ARCH}-gpu-{GPU}'
env: { SOURCE: '{app}' }
install:
  app: { require: 'app[cu{cuda_major}]' }
steps:
  - { id: test, install: app, run: 'python -c "import app"', timeout: 5m }
  - { id: suite, when: { tier: nightly }, suite: true }
waive:
  - { when: { cuda_major: 12, free_threaded: true }, reason: no such wheel, until: 2027-01-31 }
expect_failure:
  - { when: { GPU: l4 }, check: memory.pools, reason: an example, until: 2027-01-31 }
