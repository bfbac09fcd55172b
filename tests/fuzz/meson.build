# Only tests/fuzz/run builds these, with clang. Every build lists them, for clang-tidy's sake.
fuzz_support = static_library(
  'fuzz_support',
  files('fuzz.c', 'rows.c', 'samples.c', 'session_rows.c'),
  dependencies: core,
  build_by_default: false,
)

fuzzers = []
foreach name : ['audio', 'config', 'csv', 'events', 'files', 'http', 'lines', 'mqtt', 'paths', 'records', 'sessions', 'tcp', 'unpack']
  fuzzers += executable(
    name + '_fuzz',
    name + '_fuzz.c',
    link_whole: fuzz_support,
    link_args: '-fsanitize=fuzzer',
    dependencies: core,
    build_by_default: false,
  )
endforeach
alias_target('fuzzers', fuzzers)
