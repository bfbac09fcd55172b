sources += files(
  'charset.c',
  'fast_scalar.c',
  'fields.c',
  'json_tokenizer.cpp',
  'scratch.c',
  'value.c',
)
