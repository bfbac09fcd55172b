sources += files(
  'access.c',
  'base64.c',
  'date_advice.c',
  'feature.c',
  'number.c',
  'path.c',
  'scalar.c',
  'stream.c',
  'timestamp.c',
)
