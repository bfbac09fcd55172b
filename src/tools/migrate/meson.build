sources += files(
  'comparison.c',
  'conversion.c',
  'equality.c',
  'normalized.c',
  'rewriter.c',
  'values.c',
)
