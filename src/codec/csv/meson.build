sources += files(
  'header.c',
  'number.c',
  'rows.c',
  'sniff.c',
  'split.c',
  'state.c',
)
