sources += files(
  'distinct.c',
  'manifests.c',
  'scan.c',
  'stats.c',
  'stats_print.c',
  'verify.c',
  'vocabulary.c',
)
