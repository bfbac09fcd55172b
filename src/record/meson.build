sources += files(
  'condition.c',
  'encoder.c',
  'example.c',
  'framing.c',
  'paths.c',
  'print.c',
  'reader.c',
)
