project(
  'seqd',
  ['c', 'cpp'],
  version: '0.2.0',
  meson_version: '>=1.0',
  default_options: [
    'buildtype=release',
    'debug=true',
    'b_lto=true',
    'b_ndebug=false',
    'c_std=gnu17',
    'cpp_std=c++17',
    'warning_level=2',
  ],
)

cc = meson.get_compiler('c')
fs = import('fs')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DSEQD_VERSION="@0@"'.format(meson.project_version()),
  language: ['c', 'cpp'],
)
add_project_arguments(
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wvla',
  '-Wformat=2',
  '-Wno-format-nonliteral',
  language: 'c',
)

# Debian 12 has no libllhttp, but its node-llhttp package installs the C sources.
llhttp = dependency('libllhttp', required: false)
if not llhttp.found()
  llhttp_sources = '/usr/share/llhttp'
  if not fs.is_dir(llhttp_sources)
    error('llhttp is missing: install libllhttp-dev or, on Debian 12, node-llhttp')
  endif
  llhttp_include = include_directories('/usr/share/include/llhttp', is_system: true)
  llhttp = declare_dependency(
    include_directories: llhttp_include,
    link_with: static_library(
      'llhttp',
      [llhttp_sources / 'api.c', llhttp_sources / 'http.c', llhttp_sources / 'llhttp.c'],
      c_args: ['-DLLHTTP_STRICT_MODE=1', '-w'],
      include_directories: llhttp_include,
    ),
  )
endif

rdkafka = dependency('rdkafka', version: '>=1.9', required: false)
summary('Kafka', rdkafka.found(), bool_yn: true)

libraries = [
  cc.find_library('m'),
  dependency('libisal'),
  dependency('libuv'),
  dependency('libxxhash'),
  dependency('libzstd'),
  dependency('openssl', version: '>=3.0'),
  # Known to work: 3.0.1 and 4.6.11. We call an internal interface; see src/codec/json_tokenizer.h.
  dependency('simdjson'),
  dependency('sndfile'),
  dependency('soxr'),
  dependency('threads'),
  dependency('yaml-0.1'),
  llhttp,
  rdkafka,
]

# Only a test and an example need these.
protobuf_c = dependency('libprotobuf-c', required: false, disabler: true)
protoc_c = find_program('protoc-c', required: false, disabler: true)

subdir('src')
subdir('tests')
subdir('docs/examples')
subdir('deploy')
