units += ['schema/scalar_test']
units += ['schema/base64_test']
