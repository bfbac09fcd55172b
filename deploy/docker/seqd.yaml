# The image's config, for a first try. Mount your own over /etc/seqd/seqd.yaml.

listen: {http: "0.0.0.0:8470", tcp: "0.0.0.0:8471", admin: "0.0.0.0:8472"}
admin_tokens: ["${SEQD_ADMIN_TOKEN}"]
data_dir: /var/lib/seqd

streams:
  tokens:
    tokens: ["${SEQD_TOKEN}"]
    session_key: session_id
    context: {label: int64}
    steps: {token_ids: int64, confidence: float}
