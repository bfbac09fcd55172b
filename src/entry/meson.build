sources += files('batch.c', 'bundle.c', 'control.c', 'id.c', 'line.c', 'offsets.c')
