units += ['kafka/lease_test', 'kafka/messages_test']
