units += ['codec/fast_scalar_test']
