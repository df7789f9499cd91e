cuda: { build: { version: '13.0.2' } }
