// A change of rules. Each part that goes is set beside the one that replaces it.

import { parse, Typed } from "./api.js";
import { facts, h, tag } from "./page.js";
import { same } from "./values.js";

const isMapping = (given) => given?.constructor === Object;

// As a definition file would have it.
function written(given, top = false) {
  if (given === undefined) return "";
  if (typeof given === "string") return given || '""';
  if (given === null || typeof given !== "object" || given instanceof Typed) return String(given);
  if (same(Object.keys(given), ["when"])) return written(given.when);
  const items = Object.entries(given).map(([name, item]) =>
    (isMapping(given) ? `${name}: ` : "") + written(item)).join(", ");
  if (top && items) return items;
  return isMapping(given) ? `{${items}}` : `[${items}]`;
}

function marked(before, after) {
  const [old, now] = [before, after].map((each) =>
    written(each, true).match(/[\p{L}\p{N}_.]+|[^]/gu) ?? []);
  let [head, tail] = [0, 0];
  const shortest = Math.min(old.length, now.length);
  while (head < shortest && old[head] === now[head]) head++;
  while (head + tail < shortest && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const [gone, come] = [old, now].map((words) => words.slice(head, words.length - tail).join(""));
  // Such as the number 1 and the text "1".
  if (!gone && !come && !same(before, after)) {
    return [h("del", {}, JSON.stringify(before)), " ", h("ins", {}, JSON.stringify(after))];
  }
  return [
    now.slice(0, head).join(""), gone && h("del", {}, gone), gone && come && " ",
    come && h("ins", {}, come), now.slice(now.length - tail).join(""),
  ];
}

function edit(key, before, after) {
  const sides = [before, after].filter((each) => each !== undefined);
  const [what, tone] = before === undefined ? ["added", "good"]
    : after === undefined ? ["removed", "bad"]
      : [same(before, after) ? "moved" : "changed", "wait"];
  const names = sides.every(isMapping) && [...new Set(sides.flatMap(Object.keys))]
    .filter((name) => key !== "transition" || name !== "trigger");
  const title = key === "transition" ? `${key} ${sides.at(-1).trigger ?? "(automatic)"}` : key;
  return h("div", { className: "edit" }, h("strong", {}, title), " ", tag(what, tone),
    names?.length
      ? facts(names.map((name) => [name, marked(before?.[name], after?.[name])]))
      : h("div", {}, marked(before, after)));
}

// `lines` are such as `- transition: {"trigger": "pay"}`.
export function edits(lines) {
  const parts = lines.map((line) => {
    const [, sign, key, json] = /^(.) (.*?): (.*)$/s.exec(line);
    return { sign, key, part: parse(json) };
  });
  const added = parts.filter(({ sign }) => sign === "+");
  const removed = parts.filter(({ sign }) => sign === "-");
  // The closest likeness first, since several transitions may have one trigger.
  for (const by of [null, ["trigger", "source", "dest"], ["trigger"]]) {
    const mark = ({ key, part }) =>
      [key, key === "transition" && (by ? by.map((name) => part[name]) : part)];
    for (const old of removed.filter((each) => !each.next)) {
      old.next = added.find((each) => !each.taken && same(mark(each), mark(old)));
      if (old.next) old.next.taken = true;
    }
  }
  return parts.filter(({ taken }) => !taken).map(({ sign, key, part, next }) =>
    sign === "-" ? edit(key, part, next?.part) : edit(key, undefined, part));
}
