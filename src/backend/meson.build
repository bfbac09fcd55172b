sources += files('commit_queue.c', 'queue.c', 'rejected.c')
