# Clicks that are in a Kafka topic already, keyed by visitor. See docs/kafka-source.md.
listen:
  http: 127.0.0.1:8470
  tcp: 127.0.0.1:8471
  admin: 127.0.0.1:8472

streams:
  visits:
    source:
      brokers: ["127.0.0.1:9092"]
      topic: clicks
      start: earliest
    session_key: visitor
    order_by: ts
    context:
      visitor: {type: string, from: _key}     # the message's key
    steps:
      ts: {type: timestamp, from: _received}  # the message's timestamp
      event: string
      item_id: int64
    close:
      idle: 30m
      gap: 30m  # divides a backlog into visits, which idle cannot
