sources += files(
  'batch.c',
  'entry.c',
  'ids.c',
  'memory.c',
  'order.c',
  'roster.c',
  'session.c',
  'sessions.c',
  'settings.c',
  'snapshot.c',
  'table.c',
  'translate.c',
)
