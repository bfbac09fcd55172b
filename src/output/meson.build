sources += files(
  'draft.c',
  'ledger.c',
  'meta.c',
  'naming.c',
  'output.c',
  'packer.c',
  'publish.c',
)
