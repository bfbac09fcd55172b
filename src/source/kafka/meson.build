sources += files('gap_note.c')
if rdkafka.found()
  sources += files('common.c', 'consumer.c', 'fetcher.c', 'gap.c', 'lag.c', 'probe.c', 'sources.c')
else
  sources += files('absent.c')
endif
