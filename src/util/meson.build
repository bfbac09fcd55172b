sources += files(
  'alloc.c',
  'blocks.c',
  'buffer.c',
  'clock.c',
  'decompress.c',
  'disk.c',
  'error.c',
  'files.c',
  'random.c',
  'report.c',
  'spool.c',
  'text.c',
  'thread.c',
)

embed = find_program('embed')
