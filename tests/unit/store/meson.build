units += ['store/schemas_test']
