sources += files(
  'aliases.c',
  'client_file.c',
  'clients.c',
  'connect.c',
  'fields.c',
  'mqtt.c',
  'packets.c',
  'peer.c',
  'publish.c',
  'replies.c',
)
