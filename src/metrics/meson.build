sources += files(
  'expose.c',
  'exposition.c',
  'metrics.c',
  'process.c',
  'recent.c',
)
