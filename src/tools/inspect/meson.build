sources += files(
  'distinct.c',
  'manifests.c',
  'members.c',
  'quote.c',
  'scan.c',
  'stats.c',
  'stats_print.c',
  'verify.c',
  'vocabulary.c',
)
