sources += files('chunk.c', 'chunk_parse.c', 'chunk_print.c')
