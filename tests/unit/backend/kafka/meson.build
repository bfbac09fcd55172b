units += [
  'backend/kafka/epoch_test',
  'backend/kafka/flush_test',
  'backend/kafka/lease_test',
  'backend/kafka/messages_test',
]
