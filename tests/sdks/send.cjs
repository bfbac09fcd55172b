// Usage: node send.cjs SDK PORT WRITE_KEY CALLS
// Makes the calls, a JSON list of [method, argument], and exits once the SDK has delivered them.

const [sdk, port, writeKey, callsText] = process.argv.slice(2);
const calls = JSON.parse(callsText);
const host = `http://127.0.0.1:${port}`;
const BATCH = 4;

function callEach(client, timeField) {
  return Promise.all(calls.map(([method, {ms, ...fields}]) => new Promise((resolve, reject) => {
    client[method]({...fields, [timeField]: new Date(ms)}, error => error ? reject(error) : resolve());
  })));
}

function segment({Analytics}) {
  return callEach(new Analytics({writeKey, host, flushAt: BATCH, flushInterval: 50}), "timestamp");
}

const senders = {
  segment: () => segment(require("@segment/analytics-node")),
  // This version has the write key only in the body.
  "segment-2": () => segment(require("segment-2")),

  async rudderstack() {
    const Analytics = require("@rudderstack/rudder-sdk-node");
    const client = new Analytics(writeKey, {dataPlaneUrl: host, flushAt: BATCH, flushInterval: 50});
    await callEach(client, "originalTimestamp");
  },

  async snowplow() {
    const snowplow = require("@snowplow/node-tracker");
    let delivered = 0;
    const tracker = snowplow.newTracker({namespace: "test", appId: "shop"}, {
      endpoint: "127.0.0.1", port: Number(port), protocol: "http", bufferSize: BATCH,
      onRequestSuccess: events => delivered += events.length,
    });
    for (const [builder, {ms, sid, uid, ...fields}] of calls) {
      tracker.setSessionId(sid);
      const event = snowplow[builder](fields);
      event.add("uid", uid);
      tracker.track(event, [], ms);
    }
    // This SDK keeps what failed, and sends it again at the next flush.
    while (delivered < calls.length) {
      await tracker.flush();
      await new Promise(resolve => setTimeout(resolve, 20));
    }
  },
};

senders[sdk]().then(() => process.exit(0));
