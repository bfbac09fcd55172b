units += [
  'config/access_test',
  'config/audio_test',
  'config/document_test',
  'config/load_test',
  'config/refusal_test',
  'config/schemas_test',
  'config/stored_test',
  'config/units_test',
  'config/versions_test',
]
