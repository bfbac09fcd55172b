sources += files(
  'heap.c',
  'changes.c',
  'reload.c',
  'server.c',
)
