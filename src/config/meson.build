sources += files(
  'address.c',
  'config.c',
  'document_expand.c',
  'document_parse.c',
  'document_print.c',
  'feature_keys.c',
  'keys.c',
  'names.c',
  'node.c',
  'stream_keys.c',
  'units.c',
  'values.c',
)
