# A config to start from. docs/configuration.md has every key; `seqd check -c FILE` checks them.

listen:
  http: 127.0.0.1:8470  # events
  tcp: 127.0.0.1:8471   # binary frames, from gateways
  admin: 127.0.0.1:8472 # status page, metrics and flush
data_dir: data          # the log; records go to data/out/<stream>/

streams:
  # A click stream: one event is one step, and steps are sorted by time.
  clicks:
    session_key: session_id
    order_by: ts
    context: # one value for each session
      locale: {type: string, default: ""}
    steps: # one value for each step; required, unless it has a default
      ts: {type: timestamp, unit: ms}
      event: string
      item_id: int64
      category: {type: string, default: ""}
      price: {type: float, default: 0}
      dwell_ms: {type: int64, default: 0}
    close: {idle: 30m} # or at once, on an event with "_end": true
    output:
      rotate: {size: 256MiB, age: 10m} # a file appears when it is this large or this old

  # Tokens in order of arrival. The label may come with any event of the session.
  tokens:
    session_key: session_id
    context:
      label: int64
    steps:
      token_ids: int64
      confidence: float

  # A 2 x 3 matrix in each step, stored flat; the context gets rows = 2 and cols = 3.
  frames:
    session_key: session_id
    steps:
      frames: {type: float, shape: [2, 3], dims: [rows, cols]}
