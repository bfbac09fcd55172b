# Takes what Snowplow's trackers send: make this address their collector. See docs/trackers.md.

listen:
  http: 127.0.0.1:8470 # beyond loopback, the stream needs `tokens` or `public: true`
  tcp: off
  admin: 127.0.0.1:8472

streams:
  snowplow:
    routes:
      - {path: /com.snowplowanalytics.snowplow/tp2, events_at: data}
      - {path: /i, method: GET} # the pixel, and trackers that are set to GET
    session_key: visitor
    dedupe_by: eid # a retried batch may differ from the first,
    order_by: ts   # and may arrive after later ones
    context:
      visitor: # the session, else the device, else the user
        type: string
        from:
          - sid
          # Android and iOS have the session in an entity, in base64 or as JSON text.
          - cx[base64].data[schema^=iglu:com.snowplowanalytics.snowplow/client_session/].data.sessionId
          - co[json].data[schema^=iglu:com.snowplowanalytics.snowplow/client_session/].data.sessionId
          - duid
          - uid
      user_id: {type: string, from: uid, default: ""}
      app_id: {type: string, from: aid, default: ""}
      locale: {type: string, from: lang, default: ""}
    steps: # every event is a step, so what only some of them have needs a default
      ts: {type: timestamp, first_of: [ttm, dtm, _received], unit: ms}
      kind: {type: string, from: e} # pv: page view; pp: ping; se: structured; ue: self-describing
      url: {type: string, default: ""}
      category: {type: string, from: se_ca, default: ""}
      action: {type: string, from: se_ac, default: ""}
      label: {type: string, from: se_la, default: ""}
      value: {type: float, from: se_va, default: 0}
      # A self-describing event, such as a screen view, as JSON text. Trackers send one of the two.
      json: {type: string, from: ue_pr, default: ""}
      json_decoded: {type: bytes, from: ue_px, default: ""}
    close: {idle: 30m}
