sources += files(
  'distinct.c',
  'manifests.c',
  'quote.c',
  'scan.c',
  'stats.c',
  'stats_print.c',
  'verify.c',
  'vocabulary.c',
)
