sources += files(
  'expose.c',
  'exposition.c',
  'gap_check.c',
  'metrics.c',
  'process.c',
  'recent.c',
  'source_metrics.c',
)
