sources += files(
  'input_file.c',
  'input_paths.c',
  'input_reader.c',
  'json_pieces.c',
  'stem.c',
  'watch.c',
  'wav_pieces.c',
)
