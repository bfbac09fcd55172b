unit_include = include_directories('..')
unit_support = declare_dependency(
  link_with: static_library(
    'unit_support',
    files('unit.c'),
    include_directories: unit_include,
    dependencies: [core, check],
    build_by_default: false,
  ),
  include_directories: unit_include,
  dependencies: [core, check],
)
