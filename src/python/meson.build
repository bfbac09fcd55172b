# The Python package. pip builds it as a project of its own, so that it needs only the two libraries
# that records are read with.
project(
  'seqd',
  'c',
  version: '0.2.0',
  meson_version: '>=1.3',
  default_options: ['b_lto=true', 'c_std=gnu17', 'warning_level=2'],
)

python = import('python').find_installation(pure: false)

# The server's sources lie above this folder. A source archive brings a copy of those it needs.
core = import('fs').is_dir('core') ? 'core' : '..'
meson.add_dist_script(
  'bash',
  '-c',
  '''cd "$MESON_SOURCE_ROOT/$0" && mkdir "$MESON_DIST_ROOT/core" &&
     cp --parents {arrow,record,schema,util}/*.[ch] config/released_time.[ch] "$MESON_DIST_ROOT/core"''',
  core,
)

sources = files('fields.c', 'module.c', 'source.c')
foreach name : [
  'arrow/array',
  'arrow/builder',
  'arrow/column',
  'arrow/survey',
  'config/released_time',
  'record/example',
  'record/framing',
  'record/reader',
  'record/view',
  'schema/date_advice',
  'schema/feature',
  'schema/number',
  'schema/scalar',
  'schema/time_fields',
  'schema/time_format',
  'schema/time_scan',
  'schema/timestamp',
  'util/alloc',
  'util/buffer',
  'util/decompress',
  'util/error',
  'util/proto',
  'util/text',
]
  sources += files(core / name + '.c')
endforeach

python.extension_module(
  '_records',
  sources,
  # Link-time optimisation drops the functions that are never called, with all that they would need.
  c_args: ['-D_GNU_SOURCE', '-UNDEBUG'],
  include_directories: core,
  dependencies: [
    meson.get_compiler('c').find_library('m'),
    dependency('libisal'),
    dependency('libzstd'),
  ],
  limited_api: '3.10',
  subdir: 'seqd',
  install: true,
)

install_subdir('seqd', install_dir: python.get_install_dir(), exclude_directories: '__pycache__')
