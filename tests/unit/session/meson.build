units += [
  'session/memory_test',
  'session/nonsense_test',
  'session/order_test',
  'session/sessions_test',
  'session/settings_test',
]
