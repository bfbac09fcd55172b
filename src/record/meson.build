sources += files(
  'encoder.c',
  'example.c',
  'filter.c',
  'framing.c',
  'iterator.c',
  'paths.c',
  'print.c',
  'reader.c',
)
