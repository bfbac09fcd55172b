// The form that looks up an open session. The refresh never redraws it, or what it has found.
//
// The read token stays in its field, and leaves it only in a header. The admin token is not sent.
"use strict";

const TOKEN = /^[!-~]+$/;
const FAILURES = {
  400: "This key cannot be looked up",
  401: "The read token was refused",
  404: "This stream cannot be read",
  413: "The session is too large to show",
  503: "Try again in a moment",
};

let liveStreams = [];
let latestLookup = new AbortController();

// Takes the streams that have `live`. The choices are left alone unless a reload has changed them.
function offerLookup(streams) {
  liveStreams = streams;
  byId("lookup").hidden = streams.length === 0;
  const select = byId("lookup-stream"), chosen = select.value;
  const names = streams.map(each => each.name);
  if (names.join() !== Array.from(select.options, each => each.value).join())
    select.replaceChildren(...names.map(name => new Option(name, name, false, name === chosen)));
}

function showLookup(tone, message, parts = []) {
  Object.assign(byId("lookup-message"), {className: tone, textContent: message});
  byId("lookup-session").replaceChildren(...parts);
}

function showSession(stream, key, text) {
  const record = readRecord(text, stream.features);
  const steps = record.length >= stream.live.steps ? `Its last ${counted(record.length, "step")}` : counted(record.length, "step");
  showLookup("dim", `${JSON.stringify(key)} is open in ${stream.name}. ${steps}, as read at ${new Date().toLocaleTimeString("en-GB", {timeZone: "UTC"})} UTC.`,
    sessionParts(record, stream.order_by));
}

// A proxy's failure may not be JSON.
function causeOf(reply, text) {
  return reply.headers.get("Content-Type")?.includes("json") ? JSON.parse(text).error : `the reply has status ${reply.status}`;
}

function showFailure(stream, key, status, cause) {
  if (status === 404 && cause.includes("no open session"))
    showLookup("warn", `${JSON.stringify(key)} has no open session in ${stream.name}. ` +
      "It has ended, or none of its events was accepted: see the stream's rejections below.");
  else
    showLookup("bad", `${FAILURES[status] ?? "The look-up failed"}: ${cause}.`);
}

async function lookUp(stream, key, token) {
  latestLookup.abort();
  const {signal} = latestLookup = new AbortController();
  if (!TOKEN.test(token))
    return showLookup("bad", "A read token has only ASCII characters, and no spaces.");
  if (key === "." || key === "..")
    return showLookup("bad", `A browser takes the key "${key}" for a folder, and cannot ask for it. Use curl --path-as-is.`);
  // What was found before stays until the reply, so that looking again does not make the page jump.
  Object.assign(byId("lookup-message"), {className: "dim", textContent: "Looking…"});
  try {
    const reply = await fetch(`v1/streams/${stream.name}/sessions/${encodeURIComponent(key)}`,
      {headers: {Authorization: `Bearer ${token}`}, cache: "no-store", signal});
    const text = await reply.text();
    if (reply.ok)
      showSession(stream, key, text);
    else
      showFailure(stream, key, reply.status, causeOf(reply, text));
  } catch (error) {
    if (!signal.aborted)
      showLookup("bad", `The look-up failed: ${error.message}.`);
  }
}

byId("lookup-form").addEventListener("submit", event => {
  event.preventDefault();
  const stream = liveStreams.find(each => each.name === byId("lookup-stream").value);
  lookUp(stream, byId("lookup-key").value, byId("lookup-token").value.trim());
});

// A browser may keep a page that was left, for its Back button.
addEventListener("pagehide", () => {
  latestLookup.abort();
  byId("lookup-token").value = "";
  showLookup("", "");
});
