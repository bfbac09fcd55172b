units += ['codec/fast_scalar_test']
units += ['codec/charset_test']
