sources += files('kind.c', 'wav.c', 'wav_chunks.c')
