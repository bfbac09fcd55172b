// Reads a live reply, in either layout, into its context and its steps. Touches no element.
//
// A value is a string, {base64} for bytes that are not UTF-8, or {number} with a number's own text.
"use strict";

const STRING_OR_NUMBER = /("[^"\\]*(?:\\.[^"\\]*)*")|NaN|-?Infinity|-?\d[\d.eE+-]*/g;

// JSON.parse() alone would round 64-bit integers, and refuse NaN and Infinity.
function parseExactly(text) {
  return JSON.parse(text.replace(STRING_OR_NUMBER, (token, string) => string ?? `{"number":"${token}"}`));
}

function divide(values, lengths) {
  let end = 0;
  return lengths.map(length => values.slice(end, end += length));
}

// A flat record has each step feature as one list beside the context. This moves them out of it.
function takeFlatLists(context, features, length) {
  return new Map(features.filter(({name, place}) => place === "step" && context.has(name)).map(({name, shape}) => {
    const values = context.get(name);
    context.delete(name);
    if (shape[0] !== -1)
      return [name, divide(values, Array(length).fill(values.length / length))];
    const lengths = context.get(`${name}_lengths`).map(each => Number(each.number));
    context.delete(`${name}_lengths`);
    return [name, divide(values, lengths)];
  }));
}

// `features` are the stream's, as in the status. The result has them with their `values` (context)
// or `steps`. Context that seqd adds has no type, and context that has not arrived has no values.
function readRecord(text, features) {
  const record = parseExactly(text);
  const context = new Map(Object.entries(record.context ?? record.features));
  const length = Number(context.get("seqd_length")[0].number);
  const lists = record.features ? takeFlatLists(context, features, length) : new Map(Object.entries(record.feature_lists ?? {}));
  const describe = name => features.find(each => each.name === name) ?? {name, shape: []};
  const declared = features.filter(each => each.place !== "step").map(each => each.name);
  return {
    length,
    context: [...new Set([...declared, ...context.keys()])].map(name => ({...describe(name), values: context.get(name)})),
    columns: [...lists].map(([name, steps]) => ({...describe(name), steps})),
  };
}
