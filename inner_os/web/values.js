// Values, states and times, as people read them. Every time is in the browser's zone.

import { Typed } from "./api.js";
import { h, joined, link, quiet, tag } from "./page.js";

const UNITS = [["y", 365 * 86400], ["d", 86400], ["h", 3600], ["min", 60]];
const MOST_ITEMS = 20;

// 1E-7 as 0.0000001. The digits are moved as text, so none is lost.
function digits(number) {
  const [, sign, whole, part = "", power] =
    /^(-?)(\d+)(?:\.(\d+))?e([+-]?\d\d?)$/i.exec(number) ?? [];
  if (!power) return String(number);
  const point = whole.length + Number(power);
  const all = "0".repeat(Math.max(1 - point, 0)) + (whole + part).padEnd(point, "0");
  const [before, after] = [all.slice(0, Math.max(point, 1)), all.slice(Math.max(point, 1))];
  return sign + before.replace(/^0+\B/, "") + (after && `.${after}`);
}

export function time(at, exact = false) {
  const moment = new Date(String(at));
  const timeStyle = exact && moment.getSeconds() ? "medium" : "short";
  const shown = moment.toLocaleString([], { dateStyle: "medium", timeStyle });
  return h("time", { dateTime: at, title: at }, shown);
}

// How long ago it was, or how long until it is.
export function span(at) {
  const seconds = Math.abs(Date.now() - new Date(String(at))) / 1000;
  // Under two years, days say more.
  const [unit, size] = UNITS.find(([name, each]) => seconds >= each * (name === "y" ? 2 : 1)) ?? [];
  const shown = unit ? `${Math.floor(seconds / size).toLocaleString()} ${unit}` : "under 1 min";
  return h("time", { dateTime: at, title: time(at).textContent }, shown);
}

// The server's reasons have their times in UTC.
export const reasons = (all) => all.join(", and ").split(/(\d{4}-\d\d-\d\dT[\d:.]+[+-]\d\d:\d\d)/)
  .map((part, at) => (at % 2 ? time(part, true) : part));

export const isNumber = (given) => typeof given === "number" || given?.kind === "decimal";

// Quotes only where the ends of a text could not be seen.
export const text = (given) => h("bdi", {}, given === given.trim() ? given : `"${given}"`);

export function value(given) {
  if (given === null) return h("i", { className: "quiet" }, "none");
  if (typeof given === "string" && given) return text(given);
  if (typeof given === "boolean") return String(given);
  if (typeof given === "number") return digits(given);
  if (given instanceof Typed) {
    if (given.kind === "decimal") return digits(given);
    if (given.kind === "date") {
      const style = { dateStyle: "medium", timeZone: "UTC" };
      const day = new Date(given.text).toLocaleDateString([], style);
      return h("time", { dateTime: given }, day);
    }
    if (/[+-]\d\d:[\d:.]+$/.test(given)) return time(given, true);
    // The browser's zone might not have that hour.
    const clock = { dateStyle: "medium", timeStyle: "medium", timeZone: "UTC" };
    return [new Date(`${given}Z`).toLocaleString([], clock), quiet(" (no zone)")];
  }
  const items = Object.entries(given).map(([name, item]) =>
    h("span", { className: "item" }, !Array.isArray(given) && quiet(name, " "), value(item)));
  if (items.length === 0) return h("i", { className: "quiet" }, "empty");
  const rest = items.splice(MOST_ITEMS);
  const fold = h("summary", {}, `${rest.length.toLocaleString()} more`);
  return [joined(items, " "), rest.length > 0 && h("details", {}, fold, joined(rest, " "))];
}

export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

// With the old value, where `before` has another.
export function fields(given, before = {}) {
  return Object.entries(given).map(([name, item]) => {
    const differs = Object.hasOwn(before, name) && !same(before[name], item);
    const old = differs && [h("del", {}, value(before[name])), " → "];
    return h("div", {}, quiet(name), " ", old, value(item));
  });
}

// Those of the changes that the arguments do not say already.
export const sets = (changes = {}, args = {}) => Object.entries(changes)
  .filter(([name, item]) => !same(item, args[name]))
  .map(([name, item]) => h("div", {}, quiet("sets ", name), " ", value(item)));

export const appends = (appended, verb = "") =>
  Object.entries(appended ?? {}).flatMap(([name, items]) =>
    items.map((item) => h("div", {}, quiet(verb), value(item), quiet(` to ${name}`))));

export const streamLink = (stream) => stream.includes("/")
  ? link({ stream }, text(stream))
  : link({ machine: stream.split(":")[1] }, `the rules of ${stream.split(":")[1]}`);

// The paths in a chart's state. They share their top state, unlike the parts of a flat name.
function leaves(state) {
  const parts = state.split(" + ");
  return parts.every((part) => part.startsWith(`${parts[0].split("/")[0]}/`)) ? parts : [state];
}

export function states(state, tone, except = []) {
  const rest = leaves(state).filter((leaf) => !except.includes(leaf));
  return joined((rest.length > 0 ? rest : leaves(state)).map((leaf) => tag(leaf, tone)), " ");
}

// Regions that stay as they are go unsaid.
export const move = (from, to) => from === to
  ? [quiet("stays "), states(to)]
  : [from && [states(from, "", leaves(to)), " → "], states(to, "accent", leaves(from ?? ""))];
