// Sends a page's events to seqd with sendBeacon. See docs/trackers.md.
//
//   const track = seqdTracker("https://seqd.example/v1/streams/clicks/events?token=...");
//   track({event: "view", item_id: 42});

function seqdTracker(url) {
  const BATCH_EVENTS = 20;
  const BATCH_BYTES = 32000; // browsers queue only 64 KiB of beacons at a time
  const BATCH_MS = 5000;
  const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
  const sessionId = (sessionStorage.seqdSession ??= newId()); // one for each tab
  const bytes = (text) => new Blob([text]).size;
  const lines = [];
  let timer;

  function flush() {
    clearTimeout(timer);
    timer = undefined;
    // Plain text needs no preflight. What the browser will not queue waits for the next try.
    while (lines.length > 0) {
      let count = Math.min(lines.length, BATCH_EVENTS);
      while (bytes(lines.slice(0, count).join("\n")) > BATCH_BYTES) count--;
      if (!navigator.sendBeacon(url, lines.slice(0, count).join("\n"))) break;
      lines.splice(0, count);
    }
    if (lines.length > 0) timer = setTimeout(flush, BATCH_MS);
  }

  // Either may be the last thing that a page hears of.
  addEventListener("pagehide", flush);
  document.addEventListener("visibilitychange", () => document.hidden && flush());

  let lastMs = 0;
  return function track(fields) {
    lastMs = Math.max(Date.now(), lastMs + 1); // beacons overtake each other, so avoid ties
    const line = JSON.stringify({session_id: sessionId, event_id: newId(), ts: lastMs, ...fields});
    if (bytes(line) > BATCH_BYTES) throw new RangeError("this event is too large for a beacon");
    lines.push(line);
    if (lines.length >= BATCH_EVENTS) flush();
    else timer ??= setTimeout(flush, BATCH_MS);
  };
}
