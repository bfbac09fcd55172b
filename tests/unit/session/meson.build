units += [
  'session/memory_test',
  'session/nonsense_test',
  'session/order_test',
  'session/pool_test',
  'session/producers_test',
  'session/prospect_test',
  'session/samples_test',
  'session/sessions_test',
  'session/settings_test',
]
