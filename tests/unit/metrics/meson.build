units += ['metrics/metrics_test']
