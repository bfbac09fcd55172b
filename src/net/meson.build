sources += files(
  'admission.c',
  'connection.c',
  'connection_request.c',
  'descriptors.c',
  'listener.c',
  'mailbox.c',
  'net.c',
  'request_memory.c',
  'tls.c',
  'tls_identity.c',
  'tokens.c',
  'worker.c',
)
