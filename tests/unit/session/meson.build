units += [
  'session/emit_test',
  'session/memory_test',
  'session/nonsense_test',
  'session/order_test',
  'session/partial_step_test',
  'session/pending_output_test',
  'session/pool_test',
  'session/producers_test',
  'session/session_rules_test',
  'session/sessions_test',
  'session/settings_test',
]
