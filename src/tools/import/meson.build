sources += files(
  'aside.c',
  'gather.c',
  'import.c',
  'intake.c',
  'replay.c',
  'runs.c',
  'sorter.c',
  'workspace.c',
)
