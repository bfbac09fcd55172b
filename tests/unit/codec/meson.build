units += [
  'codec/charset_test',
  'codec/fast_scalar_test',
  'codec/json/cursor_test',
  'codec/json_tokenizer_test',
  'tools/infer/events_test',
  'tools/input/json_pieces_test',
]
