sources += files(
  'comparison.c',
  'conversion.c',
  'likeness.c',
  'payload.c',
  'rewriter.c',
  'sheet.c',
  'tour.c',
)
