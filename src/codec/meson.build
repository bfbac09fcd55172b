sources += files(
  'charset.c',
  'fast_scalar.c',
  'fields.c',
  'scratch.c',
  'value.c',
)
