sources += files('gap_note.c')
if rdkafka.found()
  sources += files(
    'consumer.c',
    'fetcher.c',
    'gap.c',
    'lag.c',
    'message.c',
    'probe.c',
    'round.c',
    'source_client.c',
    'sources.c',
  )
else
  sources += files('absent.c')
endif
