units += ['log/log_test']
