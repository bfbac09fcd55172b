sources += files(
  'compressor.c',
  'ledger.c',
  'meta.c',
  'naming.c',
  'output.c',
  'publish.c',
  'temp_file.c',
)
