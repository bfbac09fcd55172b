sources += files(
  'decimal.c',
  'events.c',
  'guess.c',
  'labels.c',
  'load.c',
  'plan.c',
  'print.c',
  'records.c',
  'rows.c',
  'sample.c',
  'sessions.c',
  'times.c',
)
