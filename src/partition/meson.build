sources += files('checkpoint.c', 'partition.c', 'runner.c')
