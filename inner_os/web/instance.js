// One instance: what it waits for, what can be done, and how it got here.
// Choosing a step of its timeline shows it as it was.

import { get, session, unlessMissing } from "./api.js";
import { commandForm } from "./form.js";
import {
  diagram, facts, fill, h, heading, keepHeight, link, panel, quiet, steady, tag,
} from "./page.js";
import { queue } from "./queue.js";
import { timeline } from "./timeline.js";
import { reasons, span, states, text, time, value } from "./values.js";

const VERDICTS = {
  possible: ["possible", "good"],
  needs_approval: ["needs approval", "wait"],
  depends: ["depends on its arguments", ""],
  blocked: ["blocked", "bad"],
};

// A row for each region, or one for the state.
function regions({ active, state }, { definition }) {
  const structure = definition.structure ?? {};
  const regionOf = (each) => {
    const parent = structure[each]?.parent;
    return parent && (structure[parent]?.parallel ? each : regionOf(parent));
  };
  if (active.length < 2) return [["State", states(state, "accent")]];
  return active.map((leaf) => {
    const region = regionOf(leaf) || leaf;
    return [region.split("/").at(-1), tag(leaf.slice(region.length + 1) || leaf, "accent")];
  });
}

const dataOf = ({ data }) =>
  facts(Object.entries(data).map(([field, item]) => [field, [value(item)]]));

// The blocked ones come last. The page has the state, so a reason need not repeat it.
function verdictsOn({ stream, triggers }) {
  const isBlocked = ({ verdict }) => verdict === "blocked";
  return facts(triggers.toSorted((a, b) => isBlocked(a) - isBlocked(b)).map((each) => {
    const why = each.reasons.filter((reason) => reason !== "it depends on the arguments")
      .map((reason) => {
        const [, needs] = reason.split(`, and "${each.trigger}" needs `);
        return needs && reason.startsWith(`${stream} is `) ? `it needs ${needs}` : reason;
      });
    return [each.trigger, [tag(...VERDICTS[each.verdict]), " ", quiet(reasons(why))]];
  }));
}

function timer({ trigger, due }) {
  const isLate = new Date(String(due)) < Date.now();
  return [trigger, [time(due), quiet(isLate ? ", overdue by " : ", in ", span(due))]];
}

export function instance(stream) {
  const name = stream.split("/")[0];
  const [title, standing, verdicts] = [heading(), h("div", {}), h("div", { className: "body" })];
  const waiting = queue({ show: "all", stream });
  const [steps, figure] = [timeline(stream), diagram()];
  const form = session.may("propose") && commandForm(stream);
  const element = h("div", { hidden: true }, title,
    h("div", { className: "columns" },
      h("div", { className: "side" }, standing, figure.element),
      h("div", {}, waiting.element,
        panel("Commands", verdicts, form && form.element), steps.element)));
  // On a phone the panel with the data is out of sight, so the chosen step has them too.
  const inline = h("div", { className: "card then" });
  let [turn, chosen, existed, isErased] = [0, null, false, false];

  function describe(shown, machine, ahead, version) {
    if (!shown) return panel("Now", quiet("It does not exist until a proposal is approved."));
    const since = !version && ahead?.since;
    const data = dataOf(shown);
    const timers = !version && facts(ahead?.timers.map(timer) ?? []);
    return [
      panel(version ? ["As it was ", quiet(link({ stream }, "Show now"))] : "Now",
        facts([
          ...regions(shown, machine),
          ["Since", since && [time(since), quiet(", for ", span(since))]],
        ]),
        data && [h("h3", {}, "Data"), data]),
      timers && panel("Timers", timers),
    ];
  }

  async function show(asked) {
    const [own, version] = [++turn, asked.get("version")];
    const [now, then, machine, ahead, step] = await Promise.all([
      get("state", { stream }).catch(unlessMissing),
      version && get("state", { stream, version }),
      get("machine", { name }),
      // A fault in what one trigger would touch must not hide the instance.
      get("why", { stream }).catch((error) => (error.code ? null : Promise.reject(error))),
      steps.show(version),
      waiting.refresh(),
    ]);
    if (own !== turn) return;
    isErased ||= existed && !now;
    existed = Boolean(now);
    if (isErased || (!now && !steps.element.querySelector("li"))) {
      throw Object.assign(new Error(`there is no instance ${stream}`), { code: "not_found" });
    }
    const shown = then || now;
    const blocked = ahead?.triggers.filter((each) => each.verdict === "blocked") ?? [];
    const offered = now?.allowed.filter((one) => !blocked.some((each) => each.trigger === one));
    const isFirst = element.hidden;
    steady(() => {
      element.hidden = false;
      fill(title, link({ machine: name }, name), "/", text(stream.slice(name.length + 1)), " ",
        shown
          ? [states(shown.state, "accent"), " ",
            quiet(`version ${shown.version}`, version && ", as it was")]
          : quiet("does not exist yet"));
      fill(standing, describe(shown, machine, ahead, version));
      fill(inline, then
        && [h("strong", {}, "After this step "), link({ stream }, "Show now"), dataOf(then)]);
      if (inline.parentNode !== step) step ? step.append(inline) : inline.remove();
      keepHeight(verdicts);
      fill(verdicts, ahead && verdictsOn(ahead));
      if (form) form.update(machine, offered ?? [], now?.version ?? 0, Boolean(version));
    });
    if (version !== chosen && step) step.scrollIntoView({ block: isFirst ? "center" : "nearest" });
    chosen = version;
    figure.draw(now ? stream : name, version, [shown?.version, shown?.state]);
  }

  return { element, title: stream, show };
}
