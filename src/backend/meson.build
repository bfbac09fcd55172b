sources += files('queue.c', 'rejected.c')
