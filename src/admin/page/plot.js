// A small plot of one numeric step feature, from its first step to its last.
"use strict";

const PLOT_POINTS = 300;
// A vector of up to this many values gets a line for each. A longer one, as audio is, gets one line
// through all its values.
const PLOT_LINES = 4;

function makeSvg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes))
    element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Heights are from 0 to 1, or NaN for a break. Where several share a point, it spans them all, so a
// spike is never lost.
function linePath(heights) {
  const points = Math.min(heights.length, PLOT_POINTS);
  const edge = point => Math.floor(point * heights.length / points);
  let path = "", command = "M";
  for (let point = 0; point < points; point++) {
    const shared = heights.slice(edge(point), edge(point + 1)).filter(Number.isFinite);
    if (shared.length > 0) {
      const [top, bottom] = [Math.max, Math.min].map(pick => 1 - shared.reduce((a, b) => pick(a, b)));
      path += `${command}${points > 1 ? point / (points - 1) : 0.5} ${top}V${bottom}`;
    }
    command = shared.length > 0 ? "L" : "M";
  }
  return path;
}

// Null if there is nothing to plot.
function plot({name, type, shape, steps}) {
  if (type !== "int64" && type !== "float")
    return null;
  const values = steps.flat();
  const finite = values.filter(each => Number.isFinite(Number(each.number)));
  if (finite.length < 2)
    return null;
  // As doubles, large integers that differ only a little would make a level line.
  const magnitude = each => type === "int64" ? BigInt(each.number) : Number(each.number);
  const least = finite.reduce((a, b) => magnitude(b) < magnitude(a) ? b : a);
  const most = finite.reduce((a, b) => magnitude(b) > magnitude(a) ? b : a);
  const floor = magnitude(least), span = Number(magnitude(most) - floor);
  function height(value) {
    const rise = Number(magnitude(value) - floor);
    return span > 0 ? rise / span : rise + 0.5;
  }

  const hasLineForEach = shape[0] !== -1 && steps[0].length <= PLOT_LINES;
  const lines = hasLineForEach ? steps[0].map((_, index) => steps.map(step => step[index])) : [values];
  const legend = lines.length > 1 ? lines.map((_, index) => make("span", `line-${index}`, ` [${index}]`)) : [];
  const leftOut = values.length - finite.length;
  const range = (span > 0 ? `${least.number} to ${most.number}` : `always ${least.number}`) +
    (leftOut > 0 ? `; ${exact(leftOut)} not finite` : "");
  return make("figure", "",
    make("figcaption", "", make("code", "", name, ...legend), make("small", "dim", range)),
    makeSvg("svg", {viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "img", "aria-label": `Plot of ${name}`},
      ...lines.map((line, index) => makeSvg("path", {class: `line-${index}`, d: linePath(line.map(height))}))));
}
