// Fetches the status each second, and redraws all that shows it.
"use strict";

function showState(text, tone) {
  Object.assign(byId("state"), {textContent: text, className: tone});
}

function show(status) {
  showState(status.ready ? "Accepting events" : `Refusing events: ${status.refusal}`, status.ready ? "good" : "bad");
  document.querySelector("main").className = "";
  offerLookup(status.streams.filter(stream => stream.live));
  // A redraw would undo the selection of someone who is copying a message.
  if (!getSelection().isCollapsed)
    return;
  const about = [status.node && `node ${status.node}`, `version ${status.version}`, "started "];
  byId("about").replaceChildren(about.filter(Boolean).join(", "), ago(status.started, status.time));
  byId("server").replaceChildren(...[resources, partitions, mqttCard, failures].map(card => card(status)).filter(Boolean));
  byId("streams").replaceChildren(...status.streams.map(stream => streamCard(stream, status.time)));
}

async function refresh() {
  try {
    const reply = await fetch(`v1/status${location.search}`, {cache: "no-store", signal: AbortSignal.timeout(5000)});
    const body = await reply.json();
    if (!reply.ok)
      throw new Error(body.error);
    show(body);
  } catch (error) {
    showState(`No status from seqd: ${error.message}`, "bad");
    document.querySelector("main").className = "stale";
  }
  setTimeout(refresh, 1000);
}

refresh();
