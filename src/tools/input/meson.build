sources += files(
  'input_file.c',
  'input_paths.c',
  'input_reader.c',
  'json_pieces.c',
  'progress_meter.c',
  'stem.c',
  'wav_pieces.c',
)
