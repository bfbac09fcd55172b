sources += files(
  'input_file.c',
  'json_pieces.c',
  'stem.c',
  'wav_pieces.c',
)
