units += ['metrics/gap_check_test', 'metrics/metrics_test']
