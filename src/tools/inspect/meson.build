sources += files(
  'distinct.c',
  'manifests.c',
  'stats.c',
  'stats_print.c',
  'verify.c',
  'vocabulary.c',
)
