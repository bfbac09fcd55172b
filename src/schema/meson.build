sources += files(
  'access.c',
  'base64.c',
  'date_advice.c',
  'feature.c',
  'number.c',
  'path.c',
  'scalar.c',
  'stream.c',
  'time_fields.c',
  'time_format.c',
  'time_scan.c',
  'timestamp.c',
)
