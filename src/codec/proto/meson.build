sources += files('chunk.c', 'chunk_print.c')
