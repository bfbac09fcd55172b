sources += files(
  'draft.c',
  'ledger.c',
  'output.c',
  'packer.c',
  'publish.c',
)
