sources += files(
  'comparison.c',
  'conversion.c',
  'likeness.c',
  'values.c',
  'rewriter.c',
  'sheet.c',
  'tour.c',
)
