sources += files(
  'commit_queue.c',
  'queue.c',
  'rejected.c',
  'salvage_steps.c',
  'submission.c',
)
