sources += files('base64.c', 'number.c', 'scalar.c', 'timestamp.c')
