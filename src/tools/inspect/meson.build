sources += files(
  'distinct.c',
  'manifests.c',
  'overlap.c',
  'stats.c',
  'stats_print.c',
  'verify.c',
  'vocabulary.c',
)
