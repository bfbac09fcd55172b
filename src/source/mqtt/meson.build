sources += files(
  'aliases.c',
  'clients.c',
  'connect.c',
  'fields.c',
  'mqtt.c',
  'packets.c',
  'peer.c',
  'publish.c',
  'replies.c',
)
