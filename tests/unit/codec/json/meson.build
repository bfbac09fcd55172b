units += ['codec/json/cursor_test']
