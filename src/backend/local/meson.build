sources += files(
  'apply_thread.c',
  'commit_thread.c',
  'committer.c',
  'data_dir.c',
  'forecast.c',
  'local.c',
  'salvage.c',
  'watchdog.c',
)
