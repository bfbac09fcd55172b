sources += files('frame.c', 'reader.c', 'segment.c', 'writer.c')
