sources += files('base64.c', 'number.c', 'scalar.c', 'timestamp.c')
sources += files('feature.c', 'stream.c')
