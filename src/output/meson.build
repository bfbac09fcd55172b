sources += files(
  'draft.c',
  'ledger.c',
  'meta.c',
  'output.c',
  'packer.c',
  'publish.c',
)
