units += [
  'util/block_file_test',
  'util/buffer_test',
  'util/decompress_test',
  'util/files_test',
  'util/slice_test',
  'util/spool_test',
  'util/text_test',
  'util/tree_test',
  'util/wire_test',
]
