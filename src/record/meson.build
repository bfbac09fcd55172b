sources += files(
  'encoder.c',
  'example.c',
  'file_reader.c',
  'filter.c',
  'framing.c',
  'iterator.c',
  'paths.c',
  'print.c',
  'reader.c',
  'view.c',
)
