sources += files(
  'audio_file.c',
  'complaints.c',
  'converter.c',
  'flac.c',
  'kind.c',
  'mp3.c',
  'ogg.c',
  'sample_reader.c',
  'tags.c',
  'vorbis_setup.c',
  'wav.c',
  'wav_chunks.c',
)
