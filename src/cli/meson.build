seqd = executable(
  'seqd',
  files('check.c', 'cli.c', 'main.c', 'usage.c'),
  dependencies: core,
  install: true,
)
