units += ['output/output_test']
