sources += files(
  'epoch.c',
  'fingerprint.c',
  'follower.c',
  'lease.c',
  'messages.c',
  'node_settings.c',
  'salvage.c',
)
if rdkafka.found()
  sources += files(
    'gap.c',
    'group.c',
    'kafka.c',
    'member.c',
    'owner.c',
    'roles.c',
    'sender.c',
    'shared.c',
    'topic.c',
  )
else
  sources += files('absent.c')
endif
