sources = []
subdir('util')
subdir('metrics')
subdir('schema')
subdir('config')
subdir('record')
subdir('session')
subdir('output')
subdir('log')
subdir('store')
subdir('kafka')
subdir('spec')
subdir('decode')
subdir('import')
subdir('inspect')
subdir('infer')
subdir('migrate')
subdir('net')
subdir('server')

include = include_directories('.', '..')
core = declare_dependency(
  link_with: static_library(
    'seqd',
    sources + proto_sources + proto_headers,
    include_directories: include,
    dependencies: libraries,
  ),
  sources: proto_headers,
  include_directories: include,
  dependencies: libraries,
)

subdir('cli')
