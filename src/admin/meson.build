sources += files('erase.c', 'routes.c', 'status.c', 'waiting.c')

subdir('page')
