units += [
  'codec/charset_test',
  'codec/fast_scalar_test',
  'codec/json_tokenizer_test',
]
