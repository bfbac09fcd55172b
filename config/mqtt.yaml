# Inertial sensors that publish over MQTT, or whose broker bridges to seqd. See docs/mqtt.md.
listen: {mqtt: 127.0.0.1:1883}

streams:
  machines:
    mqtt: {topic: "plant/{site}/{device}/imu"}
    session_key: device
    order_by: ts
    dedupe_by: ts  # QoS 1 sends a message again after a lost connection
    context:
      site: string
    steps:
      ts: timestamp
      accel: {type: float, shape: [3]}
    close: {idle: 1m}
