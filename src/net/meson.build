sources += files(
  'connection.c',
  'listener.c',
  'mailbox.c',
  'memory_shares.c',
  'net.c',
  'tls.c',
  'tls_identity.c',
  'tokens.c',
  'worker.c',
)
