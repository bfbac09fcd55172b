sources += files(
  'cgroup.c',
  'changes.c',
  'footprint.c',
  'heap.c',
  'notify.c',
  'reload.c',
  'server.c',
)
