sources += files(
  'compressor.c',
  'ledger.c',
  'meta.c',
  'naming.c',
  'output.c',
  'publish.c',
  'stream_output.c',
  'temp_file.c',
  'write_buffers.c',
)
