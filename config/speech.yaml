# Spoken words as whole files or streamed PCM. docs/audio.md shows how to send and read them.

listen:
  http: 127.0.0.1:8470
  tcp: 127.0.0.1:8471
  admin: 127.0.0.1:8472
data_dir: data

streams:
  speech:
    session_key: utterance
    audio: {feature: wave, sample_rate: 8000, channels: 1} # add convert: true for other rates
    context: # from the query: ?label=7&speaker=ada
      label: int64
      speaker: {type: string, default: ""}
    steps:
      wave: {type: float, shape: [160]} # 20 ms
    close:
      idle: 1m # for a sender that never says end=true
      max_steps: 3000 # a longer recording goes on in parts of a minute
