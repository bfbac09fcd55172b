example_proto = custom_target(
  'example_proto',
  input: 'example.proto',
  output: ['example.pb-c.c', 'example.pb-c.h'],
  command: [
    find_program('protoc-c'),
    '--proto_path=@CURRENT_SOURCE_DIR@',
    '--c_out=@OUTDIR@',
    '@INPUT@',
  ],
)

proto_sources = [example_proto[0]]
proto_headers = [example_proto[1]]
