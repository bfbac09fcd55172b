if rdkafka.found()
  sources += files('client.c')
endif
