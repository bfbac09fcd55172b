units += ['codec/json/cursor_test', 'codec/json/flat_test', 'codec/json/float_list_test']
