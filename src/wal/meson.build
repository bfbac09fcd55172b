sources += files(
  'frame.c',
  'reader.c',
  'segment.c',
  'tail.c',
  'writer.c',
)
