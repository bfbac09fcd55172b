sources += files(
  'admin_port.c',
  'cgroup.c',
  'changes.c',
  'footprint.c',
  'heap.c',
  'listeners.c',
  'notify.c',
  'reload.c',
  'server.c',
)
