sources += files(
  'alloc.c',
  'block_file.c',
  'budget_arena.c',
  'budget_buffer.c',
  'buffer.c',
  'clock.c',
  'decompress.c',
  'disk.c',
  'error.c',
  'files.c',
  'intern_table.c',
  'log.c',
  'names.c',
  'proto.c',
  'random.c',
  'spool.c',
  'text.c',
  'thread.c',
  'tree.c',
)

embed = find_program('embed')
