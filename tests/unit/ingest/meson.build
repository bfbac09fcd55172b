units += [
  'ingest/body_test',
  'ingest/decode_audio_test',
  'ingest/decode_csv_test',
  'ingest/decode_line_test',
  'ingest/decode_proto_test',
  'ingest/envelope_test',
  'ingest/event_id_test',
  'ingest/given_fields_test',
  'ingest/held_test',
  'ingest/rate_limit_test',
  'ingest/request_test',
  'ingest/rules_test',
]
