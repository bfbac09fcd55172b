# Takes what RudderStack's SDKs send: set their `dataPlaneUrl` to this address. See docs/trackers.md.

listen:
  http: 127.0.0.1:8470
  tcp: off
  admin: 127.0.0.1:8472

streams:
  rudderstack:
    version: 2
    routes:
      - {path: /v1/batch, events_at: batch}
      - {path: /v1/track}
      - {path: /v1/page}
      - {path: /v1/screen}
      - {path: /v1/identify}
      - {path: /v1/group}
      - {path: /v1/alias}
    tokens: ["${RUDDERSTACK_WRITE_KEY}"]
    session_key: visitor
    dedupe_by: messageId # a retried batch may differ from the first,
    order_by: ts         # and may arrive after later ones
    context:
      # A call has either id, or both. With this order, logging in does not divide a session.
      visitor: {type: string, from: [anonymousId, userId]}
      user_id: {type: string, from: userId, default: ""}
      group_id: {type: string, from: groupId, default: ""}
      plan: {type: string, from: context.traits.plan, default: ""}
      locale: {type: string, from: context.locale, default: ""}
    steps: # every call is a step, so what only some of them have needs a default
      ts: {type: timestamp, first_of: [timestamp, originalTimestamp, _received]}
      # track, page, screen, identify, group or alias. A call that is posted alone may not say.
      call: {type: string, from: type, default: ""}
      event: {type: string, default: ""}
      name: {type: string, default: ""} # of a page or screen
      path: {type: string, from: properties.path, default: ""}
      product_id: {type: string, from: properties.product_id, default: ""}
      price: {type: float, from: properties.price, default: 0}
    close: {idle: 30m}
