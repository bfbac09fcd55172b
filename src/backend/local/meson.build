sources += files(
  'admission.c',
  'apply_thread.c',
  'commit_thread.c',
  'committer.c',
  'data_dir.c',
  'forecast.c',
  'local.c',
  'progress.c',
  'refusals.c',
  'salvage.c',
  'stopped.c',
  'watchdog.c',
)
