# An inertial sensor at about 400 Hz, which a gateway streams over TCP. See docs/tcp.md.
listen:
  http: 127.0.0.1:8470
  tcp: 127.0.0.1:8471
  admin: 127.0.0.1:8472

streams:
  imu:
    session_key: recording
    context:
      activity: {type: string, default: ""}
    steps:
      time: {type: float, min: 0}               # seconds since the recording began
      gyroscope: {type: float, shape: [3]}      # degrees a second
      accelerometer: {type: float, shape: [3]}  # g
    unknown: reject
    close:
      idle: 1m
      max_steps: 24000  # a record for each minute
