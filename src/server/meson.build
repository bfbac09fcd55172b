sources += files(
  'changes.c',
  'heap.c',
  'reload.c',
  'server.c',
)
