sources += files('batch.c', 'control.c', 'id.c', 'line.c')
