units += [
  'record/encoder_test',
  'record/example_test',
  'record/framing_test',
  'record/paths_test',
  'record/reader_test',
]
