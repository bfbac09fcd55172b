sources += files('follower.c', 'lease.c', 'messages.c', 'offer.c', 'salvage.c')
if rdkafka.found()
  sources += files('client.c', 'kafka.c', 'member.c', 'owner.c', 'sender.c', 'topic.c')
else
  sources += files('absent.c')
endif
