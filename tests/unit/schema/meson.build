units += ['schema/scalar_test']
