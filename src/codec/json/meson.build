sources += files(
  'envelope.c',
  'escape.c',
  'index.c',
  'reader.c',
  'split.c',
)
