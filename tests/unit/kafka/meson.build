units += ['kafka/epoch_test', 'kafka/flush_test', 'kafka/lease_test', 'kafka/messages_test']
