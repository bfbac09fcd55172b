sources += files('exposition.c', 'metrics.c', 'process.c', 'recent.c')
