sources += files(
  'bad_rows.c',
  'file_decoder.c',
  'grouper.c',
  'import.c',
  'name_fields.c',
  'session_builder.c',
  'sort_runs.c',
  'sorter.c',
  'workspace.c',
)
