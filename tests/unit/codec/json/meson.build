units += ['codec/json/cursor_test', 'codec/json/flat_test']
