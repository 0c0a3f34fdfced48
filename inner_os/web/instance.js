// One instance: its timeline beside its diagram. Choosing a step shows the instance as it was.

import { get } from "./api.js";
import { commandForm } from "./form.js";
import { proposals } from "./inbox.js";
import {
  diagram, facts, fields, h, link, move, paged, quiet, states, time, value,
} from "./page.js";

// A chart's event lists its transitions. One without a destination lost a conflict.
function moves(event) {
  const taken = event.moves?.filter(({ to }) => to !== null) ?? [event];
  return taken.map(({ from, to, step }, at) =>
    [at > 0 && (step > taken[at - 1].step ? ", then " : ", "), move(from, to)]);
}

function what(event) {
  const proposal = event.stream.replace("proposal/", "");
  switch (event.kind) {
    case "applied": {
      const names = event.witnesses?.map((witness) => witness.actor).join(", ");
      return [
        link({ stream: event.stream, version: event.version }, event.trigger), " ",
        moves(event), names && ` approved by ${names}`,
        event.caused_by && quiet(` sent by event ${event.caused_by}`), fields(event.args),
      ];
    }
    case "proposed":
      return [`proposed ${event.trigger} (${proposal})`, event.why && `: ${event.why}`];
    case "approved":
    case "rejected":
      return [`${event.kind} ${proposal}`, event.note && `: ${event.note}`];
    case "renamed":
      return ["renamed ", move(event.from, event.to)];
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

// An instance that has only been proposed has a timeline, but no state yet.
function unstarted(error) {
  if (error.code !== "not_found") throw error;
  return null;
}

export async function instance(stream, version) {
  const name = stream.split("/")[0];
  const steps = h("ol", { className: "timeline" });
  const step = (event) => {
    const chosen = event.kind === "applied" && String(event.version) === version;
    return h("li", { className: `${event.kind} ${chosen ? "chosen" : ""}` },
      h("div", {}, quiet(event.actor, ", ", time(event.at))), what(event),
    );
  };
  const asked = get("state", { stream, version });
  const shown = await (version ? asked : asked.catch(unstarted));
  const [machine, ahead, figure, waiting, more] = await Promise.all([
    get("machine", { name }),
    // A fault in what one trigger would touch must not hide the instance.
    shown && !version ? get("why", { stream }).catch(() => null) : null,
    diagram(shown ? stream : name, version),
    version ? null : proposals(stream),
    paged(steps, "log", { stream }, (page) => page.events.map(step)),
  ]);
  const data = Object.entries(shown?.data ?? {}).map(([field, item]) => [field, value(item)]);
  const timers = (ahead?.timers ?? []).map(({ trigger, due }) => [trigger, time(due)]);
  const past = version && [", as it was. ", link({ stream }, "Show now")];
  const standing = shown
    ? [states(shown.state, "accent"), " ", quiet(`version ${shown.version}`, past)]
    : quiet("does not exist yet");
  return [
    h("h1", {}, link({ machine: name }, name), stream.slice(name.length), " ", standing),
    h("div", { className: "columns" },
      h("div", {},
        waiting,
        timers.length > 0
          && h("section", { className: "card" }, h("h3", {}, "Timers"), facts(timers)),
        h("section", { className: "card" }, h("h3", {}, "Timeline"), steps, more),
      ),
      h("div", {},
        figure,
        data.length > 0 && h("section", { className: "card" }, h("h3", {}, "Data"), facts(data)),
        shown && !version && commandForm(machine, shown, ahead?.triggers),
      ),
    ),
  ];
}
