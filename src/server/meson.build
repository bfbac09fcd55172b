sources += files(
  'changes.c',
  'heap.c',
  'notify.c',
  'reload.c',
  'server.c',
)
