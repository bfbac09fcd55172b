sources += files(
  'file_name.c',
  'input_copy.c',
  'input_file.c',
  'input_map.c',
  'input_paths.c',
  'input_reader.c',
  'json_pieces.c',
  'line_file.c',
  'progress_meter.c',
)
