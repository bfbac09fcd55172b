// The small parts that the page is made of.
"use strict";

// Text reaches the page only through append(), so whatever a sender wrote stays text.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

const byId = id => document.getElementById(id);

const exact = new Intl.NumberFormat("en", {maximumFractionDigits: 1}).format;
const compact = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 3}).format;
const percent = new Intl.NumberFormat("en", {style: "percent", maximumSignificantDigits: 3}).format;
const count = number => number < 1e6 ? exact(number < 100 ? number : Math.round(number)) : compact(number);
const counted = (number, noun) => `${exact(number)} ${noun}${number === 1 ? "" : "s"}`;
const typeName = ({type, shape}) => type + (shape.length ? ` [${shape.join(", ")}]` : "");
const total = counts => Object.values(counts).reduce((sum, each) => sum + each, 0);
const listed = counts => Object.entries(counts).filter(([, each]) => each > 0)
  .map(([name, each]) => `${name} ${count(each)}`).join(", ");

function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  const power = Math.floor(Math.log2(Math.max(bytes, 1)) / 10);
  return `${exact(bytes / 1024 ** power)} ${units[power]}`;
}

// By the server's clock, which the browser's may be far from.
function ago(time, now) {
  const seconds = Math.max(0, (Date.parse(now) - Date.parse(time)) / 1000);
  const [unit, length] = [["d", 86400], ["h", 3600], ["min", 60]].find(([, each]) => seconds >= 2 * each) ?? ["s", 1];
  const element = make("span", "dim", `${Math.floor(seconds / length)} ${unit} ago`);
  element.title = time;
  return element;
}

function meter(share) {
  const fill = make("i", "");
  fill.style.width = `${100 * Math.min(share, 1)}%`;
  return make("span", `meter ${share >= 0.9 ? "bad" : share >= 0.7 ? "warn" : "plain"}`, fill);
}

function bars(rates) {
  const peak = Math.max(...rates, 1);
  const chart = make("div", "bars", ...rates.map(rate => {
    const bar = make("i", "");
    bar.style.height = `${100 * rate / peak}%`;
    return bar;
  }));
  chart.title = `Events in each second of the last minute; at most ${count(Math.max(...rates))}`;
  return chart;
}

function figure(label, value, note, {tone = "", share} = {}) {
  return make("div", "figure", label, make("b", tone, value), share !== undefined && meter(share), make("small", "", note));
}

// Each column is a heading, a class, and a function from a row to its cell.
function table(title, rows, ifEmpty, columns) {
  const head = make("tr", "", ...columns.map(([heading, kind]) => make("th", kind, heading)));
  const body = rows.map(row => make("tr", "", ...columns.map(([, kind, cell]) => make("td", kind, cell(row)))));
  return make("div", "", make("h3", "", title), rows.length ? make("table", "", head, ...body) : make("p", "dim", ifEmpty));
}
