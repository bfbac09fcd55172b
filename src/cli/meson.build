seqd = executable(
  'seqd',
  files('cat.c', 'check.c', 'cli.c', 'main.c', 'salvage.c', 'serve.c', 'spec.c', 'usage.c'),
  dependencies: core,
  install: true,
)
