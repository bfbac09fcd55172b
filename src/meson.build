# A folder may include only what stands above it here. tests/check-includes holds them to it.
sources = []
subdir('util')
subdir('schema')
subdir('metrics')
subdir('config')
subdir('codec')
subdir('codec/json')
subdir('codec/csv')
subdir('codec/proto')
subdir('codec/audio')
subdir('record')
subdir('arrow')
subdir('entry')
subdir('wal')
subdir('session')
subdir('output')
subdir('partition')
subdir('kafka')
subdir('backend')
subdir('backend/local')
subdir('backend/kafka')
subdir('ingest')
subdir('net')
subdir('source/http')
subdir('source/tcp')
subdir('source/lines')
subdir('source/mqtt')
subdir('source/kafka')
subdir('admin')
subdir('server')
subdir('tools/input')
subdir('tools/import')
subdir('tools/infer')
subdir('tools/inspect')
subdir('tools/erase')
subdir('tools/migrate')
subdir('tools/spec')

include = include_directories('.')
core = declare_dependency(
  link_with: static_library(
    'seqd',
    sources,
    include_directories: include,
    dependencies: libraries,
  ),
  include_directories: include,
  dependencies: libraries,
)

subdir('cli')
