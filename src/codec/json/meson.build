sources += files(
  'cursor.c',
  'envelope.c',
  'escape.c',
  'index.c',
  'reader.c',
  'scan.c',
  'split.c',
)
