sources += files('encoder.c', 'framing.c')
