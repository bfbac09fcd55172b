tests_include = include_directories('.')
check = dependency('check', required: false)
if check.found()
  subdir('unit')
endif
subdir('fuzz')
subdir('simulation')

# The tests that preload these build them themselves. They are here for clang-tidy.
shared_module(
  'failing_disk',
  'e2e/harness/failing_disk.c',
  c_args: '-Wno-missing-prototypes',
  build_by_default: false,
)

shared_module('clock', 'e2e/harness/clock.c', build_by_default: false)
shared_module('crash_at', 'e2e/harness/crash_at.c', build_by_default: false)

# The benchmark builds it itself.
executable('mqtt_load', 'bench/mqtt_load.c', build_by_default: false)

# For clang-tidy too, since a build that has librdkafka leaves them out.
static_library(
  'no_kafka',
  '../src/backend/kafka/absent.c',
  '../src/source/kafka/absent.c',
  include_directories: include,
  build_by_default: false,
)

# Likewise. tests/run builds it with no sanitizer, since Python is started with it too.
shared_module('c11_threads', 'e2e/harness/c11_threads.c', build_by_default: false)
