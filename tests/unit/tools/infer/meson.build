units += ['tools/infer/load_json_test']
