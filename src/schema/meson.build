sources += files(
  'access.c',
  'base64.c',
  'feature.c',
  'number.c',
  'scalar.c',
  'stream.c',
  'timestamp.c',
)
