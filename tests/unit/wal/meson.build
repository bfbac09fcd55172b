units += ['wal/wal_test']
