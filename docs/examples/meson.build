ingest_proto = custom_target(
  'ingest_proto',
  input: meson.project_source_root() / 'proto/ingest.proto',
  output: ['ingest.pb-c.c', 'ingest.pb-c.h'],
  command: [
    protoc_c,
    '--proto_path=@SOURCE_ROOT@/proto',
    '--c_out=@OUTDIR@',
    '@SOURCE_ROOT@/proto/ingest.proto',
  ],
)

executable(
  'gateway',
  ['gateway.c', ingest_proto],
  dependencies: protobuf_c,
  build_by_default: false,
)
