units += [
  'session/emit_test',
  'session/erase_test',
  'session/marks_test',
  'session/memory_test',
  'session/nonsense_test',
  'session/offsets_test',
  'session/order_test',
  'session/overview_test',
  'session/partial_step_test',
  'session/pending_output_test',
  'session/pool_test',
  'session/producers_test',
  'session/session_rules_test',
  'session/sessions_test',
  'session/settings_test',
  'session/windows_test',
]

model_test = executable(
  'session_model_test',
  files(
    'model/driver.c',
    'model/model.c',
    'model/model_test.c',
    'model/promise.c',
    'model/script.c',
  ),
  include_directories: tests_include,
  dependencies: unit_support,
  build_by_default: false,
)
test('session/model_test', model_test, suite: 'unit', timeout: 300)

neighbours_test = executable(
  'session_neighbours_test',
  files('model/driver.c', 'model/neighbours_test.c', 'model/script.c'),
  include_directories: tests_include,
  dependencies: unit_support,
  build_by_default: false,
)
test('session/neighbours_test', neighbours_test, suite: 'unit', timeout: 300)
