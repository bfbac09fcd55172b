units += ['source/mqtt/clients_test', 'source/mqtt/packets_test']
