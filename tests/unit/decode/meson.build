units += [
  'decode/audio_test',
  'decode/body_test',
  'decode/chunk_test',
  'decode/csv_test',
  'decode/envelope_test',
  'decode/identity_test',
  'decode/quick_test',
  'decode/rules_test',
]
