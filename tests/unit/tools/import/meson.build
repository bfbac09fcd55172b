units += ['tools/import/sort_handles_test']
