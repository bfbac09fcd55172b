sources += files(
  'number.c',
  'rows.c',
  'sniff.c',
  'split.c',
)
