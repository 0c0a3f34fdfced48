// An instance's events, the newest first, each with what caused it.

import { get, unlessMissing } from "./api.js";
import { button, counted, fill, h, joined, link, panel, quiet, steady } from "./page.js";
import { appends, fields, move, sets, time } from "./values.js";

const PAGE = 50;

// A chart's event lists its transitions. One without a destination lost a conflict.
function moves(event) {
  const taken = event.moves?.filter(({ to }) => to !== null) ?? [event];
  return taken.map(({ from, to, step }, at) =>
    [at > 0 && (step > taken[at - 1].step ? ", then " : ", "), move(from, to)]);
}

// The sender is read only once its line is on the screen.
const senders = new IntersectionObserver((entries) => entries.forEach(async (entry) => {
  if (!entry.isIntersecting) return;
  const after = entry.target.dataset.position - 1;
  const page = await get("log", { after, limit: 1 }).catch(() => null);
  const { trigger, stream, version } = page?.events[0] ?? {};
  if (!trigger) return;
  senders.unobserve(entry.target);
  const cause = link({ stream, version }, `${trigger} on ${stream}`);
  steady(() => fill(entry.target, "sent by ", cause));
}));

function sender(position) {
  const line = h("span", {}, `sent by event ${position}`);
  line.dataset.position = position;
  senders.observe(line);
  return line;
}

function causes(event) {
  const names = event.witnesses?.map((witness) => witness.actor).join(", ");
  const all = [
    names && `approved by ${names} (${event.proposal})`,
    event.reverts && `undoes ${event.reverts}`,
    event.caused_by && sender(event.caused_by),
    event.due && ["its timer was due ", time(event.due)],
    event.row && "imported",
    event.sent && `sent ${counted(event.sent, "command")}`,
  ].filter(Boolean);
  return all.length > 0 && h("div", { className: "quiet" }, joined(all, "; "));
}

export function what(event) {
  const proposal = event.stream.replace("proposal/", "");
  switch (event.kind) {
    case "applied":
      return [
        link({ stream: event.stream, version: event.version }, event.trigger), " ", moves(event),
        causes(event), fields(event.args), sets(event.changes, event.args),
        appends(event.appended, "appends "),
      ];
    case "proposed":
      return [
        `proposed ${event.trigger} (${proposal})`, event.why && `: ${event.why}`,
        causes({ due: event.due, reverts: event.reverts }), fields(event.args),
      ];
    case "reproposed":
      return `proposed ${proposal} again`;
    case "approved":
    case "rejected":
      return [`${event.kind} ${proposal}`, event.note && `: ${event.note}`];
    case "renamed":
      return ["renamed by a new revision ", move(event.from, event.to)];
    case "settled":
      return ["settled by a new revision ", moves(event), fields(event.changes)];
    case "upgraded":
      return [
        "upgraded by a new revision", fields(event.changes),
        event.removed.map((name) => h("div", {}, h("del", {}, name))),
      ];
    case "scheduled":
      return "its timers changed";
    case "note":
      return [`note: ${event.type}`, fields(event.data)];
    default:
      return event.kind;
  }
}

export const newest = async (stream, limit, after) =>
  (await get("log", { stream, limit, after, newest_first: true }).catch(unlessMissing))
  ?? { events: [], next: null };

export function timeline(stream) {
  const list = h("ol", { className: "timeline" });
  const more = button("Show older", () => older(PAGE), { hidden: true, className: "more" });
  const steps = new Map();
  // The position of the newest that is shown, and the cursor after the oldest.
  let [top, next] = [0, undefined];

  function item(event) {
    const made = h("li", { className: event.kind },
      h("div", { className: "quiet" }, event.actor, ", ", time(event.at)), what(event));
    if (event.kind === "applied") steps.set(String(event.version), made);
    top = Math.max(top, event.position);
    return made;
  }

  async function older(limit) {
    const from = next;
    const page = await newest(stream, limit, from);
    if (from !== next) return;
    const made = page.events.map(item);
    list.append(...made);
    next = page.next;
    if (next === null && document.activeElement === more) {
      Object.assign(made[0], { tabIndex: -1 }).focus({ preventScroll: true });
    }
    more.hidden = next === null;
  }

  async function newer() {
    for (let after = top; after !== null;) {
      const page = await get("log", { stream, after }).catch(unlessMissing);
      const unseen = page?.events.filter(({ position }) => position > top) ?? [];
      steady(() => list.prepend(...unseen.map(item).reverse()));
      after = page?.next ?? null;
    }
  }

  // Gives the step of that version, having loaded as far back as it lies.
  async function show(version) {
    await (next === undefined ? older(PAGE) : newer());
    while (version && !steps.has(version) && next !== null) await older(10 * PAGE);
    steps.forEach((step, its) => (step.ariaCurrent = its === version ? "step" : null));
    return steps.get(version);
  }

  return { element: panel("Timeline", list, more), show };
}
