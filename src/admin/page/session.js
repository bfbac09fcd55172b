// Shows what readRecord() returns: the context, the plots, and a table of the steps.
"use strict";

// More than this is drawn only when it is asked for.
const SHOWN_STEPS = 100;
const SHOWN_VALUES = 4;
const SHOWN_CHARACTERS = 60;

// From microseconds since 1970, to the millisecond unless there is more to show.
function timeText(digits) {
  const micros = BigInt(digits);
  const rest = (micros % 1000n + 1000n) % 1000n;
  const time = new Date(Number((micros - rest) / 1000n)).toJSON();
  return time ? time.replace("T", " ").replace("Z", rest ? String(rest).padStart(3, "0") : "") : digits;
}

// Text is quoted, so that it differs from a number, and its spaces and control characters show.
function valueText(value, type) {
  if (typeof value === "string")
    return JSON.stringify(value);
  if ("base64" in value)
    return `base64 ${value.base64}`;
  return type === "timestamp" ? timeText(value.number) : value.number;
}

// <bdi> keeps right-to-left text from reordering what is around it.
function literal(text) {
  return make("code", "", Object.assign(make("bdi", "", text), {dir: "ltr"}));
}

function valuesCell(values, {type, shape}) {
  const isList = shape.length > 0 || values.length !== 1;
  const joined = some => some.map(each => valueText(each, type)).join(", ");
  const whole = () => isList ? `[${joined(values)}]` : joined(values);
  const start = joined(values.slice(0, SHOWN_VALUES));
  if (values.length <= SHOWN_VALUES && start.length <= SHOWN_CHARACTERS)
    return literal(whole());
  const excerpt = `${isList ? "[" : ""}${start.slice(0, SHOWN_CHARACTERS).toWellFormed()} …`;
  const details = make("details", "",
    make("summary", "", literal(excerpt), isList && make("span", "dim", ` ${counted(values.length, "value")}`)));
  details.addEventListener("toggle", () => details.append(literal(whole())), {once: true});
  return details;
}

const typeLabel = feature => feature.type === "timestamp" ? `${typeName(feature)}, UTC` : typeName(feature);

function contextList(context) {
  return make("div", "", make("h3", "", "Context"), make("dl", "", ...context.map(feature => make("div", "",
    make("dt", "", make("code", "", feature.name), feature.type && make("small", "", ` ${typeLabel(feature)}`)),
    make("dd", "", feature.values ? valuesCell(feature.values, feature) : make("span", "warn", "has not arrived"))))));
}

function plots(columns) {
  const figures = columns.map(plot).filter(Boolean);
  return figures.length > 0 && make("div", "", make("h3", "", "From the first step to the last"), make("div", "plots", ...figures));
}

function stepsTable(columns, length) {
  const alignment = ({type, shape}) => shape.length === 0 && (type === "int64" || type === "float") ? "number" : "";
  const row = index => make("tr", "", make("td", "dim number", String(index)),
    ...columns.map(column => make("td", alignment(column), valuesCell(column.steps[index], column))));
  const rows = amount => Array.from({length: amount}, (_, back) => row(length - 1 - back));
  const head = make("tr", "", make("th", "number", "Step"),
    ...columns.map(column => make("th", alignment(column), make("code", "", column.name), column.type && typeLabel(column))));
  const body = make("tbody", "", ...rows(Math.min(length, SHOWN_STEPS)));
  // It scrolls, so the keyboard must be able to reach it.
  const frame = Object.assign(make("div", "steps", make("table", "", make("thead", "", head), body)),
    {tabIndex: 0, role: "region", ariaLabel: "Steps"});
  const showAll = make("button", "", `Show all ${exact(length)} steps`);
  showAll.addEventListener("click", () => {
    body.replaceChildren(...rows(length));
    showAll.remove();
    frame.focus();
  });
  return make("div", "", make("h3", "", "Steps, the last one first"), frame, length > SHOWN_STEPS && showAll);
}

// The column that orders the steps comes first.
function sessionParts({context, columns, length}, orderBy) {
  const ordered = columns.toSorted((a, b) => (b.name === orderBy) - (a.name === orderBy));
  return [contextList(context), plots(ordered), length > 0 && stepsTable(ordered, length)].filter(Boolean);
}
