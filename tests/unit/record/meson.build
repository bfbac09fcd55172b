units += [
  'record/example_test',
  'record/framing_test',
  'record/paths_test',
  'record/reader_test',
]

# The encoder's oracle is protobuf-c.
example_proto = custom_target(
  input: 'example.proto',
  output: ['example.pb-c.c', 'example.pb-c.h'],
  command: [protoc_c, '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)
encoder_test = executable(
  'encoder_test',
  ['encoder_test.c', example_proto],
  dependencies: [unit_support, protobuf_c],
  build_by_default: false,
)
test('record/encoder_test', encoder_test, suite: 'unit', timeout: 120)
