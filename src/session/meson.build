sources += files(
  'entry.c',
  'order.c',
  'roster.c',
  'session.c',
  'sessions.c',
  'table.c',
)
