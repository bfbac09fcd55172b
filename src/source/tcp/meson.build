sources += files('messages.c', 'tcp.c')
