sources += files(
  'apply_thread.c',
  'checkpoint.c',
  'commit_thread.c',
  'committer.c',
  'data_dir.c',
  'partition.c',
  'queue.c',
  'rejected.c',
  'salvage.c',
  'schemas.c',
  'store.c',
)
