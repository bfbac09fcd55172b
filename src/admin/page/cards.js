// The cards that show GET /v1/status. They hold no state, and are made anew each second.
"use strict";

function resources({memory, disk, connections}) {
  return make("section", "figures",
    figure("Memory", size(memory.bytes), `of ${size(memory.limit_bytes)}`, {share: memory.bytes / memory.limit_bytes}),
    figure("Sessions' memory", size(memory.session_bytes), `they are cut at ${size(memory.session_limit_bytes)}`,
      {share: memory.session_bytes / Math.max(memory.session_limit_bytes, 1)}),
    figure("Free disk", size(disk.free_bytes), `of ${size(disk.size_bytes)}; events are refused at ${size(disk.reserved_bytes)}`,
      {share: 1 - (disk.free_bytes - disk.reserved_bytes) / Math.max(disk.size_bytes, 1)}),
    figure("Connections", count(connections.open), `of ${count(connections.limit)}`, {share: connections.open / connections.limit}));
}

function partitionChip({state, lag_messages, lag_seconds}, index) {
  if (state !== "owned")
    return make("span", state === "waiting" ? "bad" : "dim", `${index}: ${state}`);
  const lag = lag_seconds < 1 ? "up to date" : `${count(lag_seconds)} s behind, ${count(lag_messages)} messages`;
  return make("span", lag_seconds < 10 ? "good" : "warn", `${index}: ${lag}`);
}

function partitions({kafka}) {
  if (!kafka)
    return null;
  const owned = kafka.partitions.filter(each => each.state === "owned").length;
  const summary = `This node owns ${owned} of the ${kafka.partitions.length} partitions of ${kafka.topic}. Sessions and files below are theirs.`;
  return make("section", "stack",
    make("header", "", make("h3", "", "Kafka"), make("span", "dim", kafka.partitions.length ? summary : `Looking for ${kafka.topic}`)),
    make("div", "chips", ...kafka.partitions.map(partitionChip)));
}

function mqttCard({mqtt, time}) {
  if (!mqtt)
    return null;
  const latest = (title, rows, heading, name) => rows.length > 0 && table(title, rows, "", [
    ["When", "", each => ago(each.time, time)],
    ["Client", "", each => each.client],
    [heading, "wide", each => each[name]],
  ]);
  return make("section", "stack", make("h3", "", "MQTT"),
    make("div", "figures",
      figure("Clients", count(mqtt.clients), "connected"),
      figure("Unmatched messages", count(mqtt.unmatched), "kept in rejected/_mqtt", {tone: mqtt.unmatched ? "bad" : ""}),
      figure("Disconnects", count(mqtt.disconnects), "refused or closed by seqd", {tone: mqtt.disconnects ? "warn" : ""})),
    latest("Latest topics that match no stream", mqtt.latest_unmatched, "Topic", "topic"),
    latest("Latest disconnects", mqtt.latest_disconnects, "Cause", "message"));
}

function failures({latest_failures, time}) {
  return latest_failures.length > 0 && make("section", "", table("Latest failed requests", latest_failures, "", [
    ["When", "", each => ago(each.time, time)],
    ["Status", "", each => make("span", "bad", String(each.status))],
    ["Message", "wide", each => each.message],
  ]));
}

function defaulted({place, hold, defaulted, values}) {
  if (hold)
    return make("span", "dim", "held");
  if (values === undefined)
    return make("span", "dim", place === "key" ? "" : "required");
  if (values === 0)
    return make("span", "dim", "no data");
  return make("span", defaulted >= values ? "warn" : "", percent(Math.min(defaulted / values, 1)));
}

function featureName({name, from}) {
  return make("span", "", make("code", "", name), from.join() !== name && make("span", "dim", ` from ${from.join(", ")}`));
}

function fileName({file}) {
  const element = make("code", file.startsWith("_incomplete/") ? "warn" : "", file.replace(/^(_incomplete\/)?.*\//, "$1"));
  element.title = file;
  return element;
}

function sourceLag({topic, lag_messages, lag_seconds, tombstones}) {
  const note = `messages of ${topic}` + (lag_seconds >= 3 ? `, ${count(Math.round(lag_seconds))} s behind` : "") +
    (tombstones ? `; ${count(tombstones)} tombstones passed over` : "");
  return figure("Lag", count(lag_messages), note, {tone: lag_seconds >= 10 ? "warn" : ""});
}

function sourceAlarm({topic, state, cause}) {
  const isStopped = state === "stopped";
  return cause && make("p", `alarm ${isStopped ? "bad" : "warn"}`, `${isStopped ? "Stopped reading" : "Waiting to read"} ${topic}: ${cause}.`);
}

function streamFigures(stream) {
  const rejected = total(stream.rejected);
  const warned = total(stream.warned);
  const incomplete = stream.sequences_incomplete;
  const late = {"steps": stream.steps_late, "held values": stream.held_values_late};
  return make("div", "figures",
    figure("Events a second", count(stream.events_per_second),
      `${count(stream.accepted)} accepted` + (stream.duplicates ? `, ${count(stream.duplicates)} of them retries` : "") +
        (stream.skipped ? `, ${count(stream.skipped)} skipped` : "")),
    stream.source && sourceLag(stream.source),
    figure("Rejected", count(rejected), listed(stream.rejected), {tone: rejected ? "bad" : ""}),
    warned > 0 && figure("Accepted with a warning", count(warned), listed(stream.warned), {tone: "warn"}),
    figure("Open sessions", count(stream.sessions_open), `${count(stream.steps_pending)} steps not yet published`),
    stream.window && figure("Windows", count(stream.closed.window),
      `${count(stream.window.runs_open)} open runs; ${count(stream.window.steps_unwindowed)} steps filled none`,
      {tone: stream.window.warning ? "bad" : ""}),
    total(late) > 0 && figure("Late", count(total(late)), listed(late), {tone: "warn"}),
    figure("Closed sequences", count(total(stream.closed)), listed({...stream.closed, incomplete}),
      {tone: incomplete || stream.closed.memory ? "warn" : ""}),
    stream.live && figure("Live reads", count(stream.live.reads), `${count(stream.live.snapshots)} kept as snapshots`),
    figure("Files", count(stream.files_published), `${count(stream.steps_published)} steps`));
}

function remarks(title, rows, tone, now) {
  return table(title, rows, "None since the start.", [
    ["When", "", each => ago(each.time, now)],
    ["Reason", "", each => make("span", tone, each.reason)],
    ["Message", "wide", each => make("span", "", each.field && make("code", "", `${each.field}: `), each.message)],
  ]);
}

function streamCard(stream, now) {
  const rules = [`version ${stream.version}`, `ordered by ${stream.order_by ?? "arrival"}`,
    stream.window && `windows of ${stream.window.steps} steps, every ${stream.window.stride}`,
    stream.dedupe_by && `deduplicated by ${stream.dedupe_by}`];
  const schema = table("Schema", stream.features, "", [
    ["Feature", "wide", featureName],
    ["Place", "", each => each.place],
    ["Type", "", typeName],
    ["Defaulted", "number", defaulted],
  ]);
  const ignored = stream.unknown_fields > 0 && make("p", "warn", `Undeclared fields ignored: ${count(stream.unknown_fields)}`);
  const rejections = remarks("Latest rejections", stream.latest_rejections, "bad", now);
  const warnings = stream.latest_warnings.length > 0 && remarks("Latest warnings", stream.latest_warnings, "warn", now);
  const files = table("Latest files", stream.latest_files, "None since the start. POST /v1/flush?close=all publishes everything now.", [
    ["When", "", each => ago(each.time, now)],
    ["File", "wide", fileName],
    ["Records", "number", each => count(each.records)],
    ["Size", "number", each => size(each.bytes)],
  ]);
  return make("section", "stack",
    make("header", "", make("h2", "", stream.name), make("span", "dim", rules.filter(Boolean).join(", ")), bars(stream.last_minute)),
    stream.window?.warning && make("p", "alarm bad", `Windows are not coming: ${stream.window.warning}.`),
    stream.source && sourceAlarm(stream.source),
    streamFigures(stream),
    make("div", "columns", make("div", "stack", schema, ignored), make("div", "stack", rejections, warnings, files)));
}
