units += [
  'backend/kafka/epoch_test',
  'backend/kafka/lease_test',
  'backend/kafka/messages_test',
  'backend/kafka/pending_flush_test',
]
