sources += files('checkpoint.c', 'partition.c')
