sources += files('batch.c', 'print.c')
