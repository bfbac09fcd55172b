units += ['tools/input/json_pieces_test']
