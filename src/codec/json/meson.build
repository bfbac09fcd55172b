sources += files(
  'cursor.c',
  'envelope.c',
  'escape.c',
  'flat.c',
  'index.c',
  'member.c',
  'path_follow.c',
  'reader.c',
  'scan.c',
  'split.c',
  'strict.c',
  'unindexed.c',
)
