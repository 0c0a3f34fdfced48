// A form for a command, made from the arguments that its machine declares.
// Only its buttons send, and it has no command chosen until someone chooses one.

import { get, insist, post, session, unlessMissing } from "./api.js";
import {
  button, h, labelled, link, lock, option, pause, refresh, say, steady,
} from "./page.js";
import { newest, what } from "./timeline.js";
import { reasons, same, streamLink, time } from "./values.js";

const INPUTS = {
  int: { inputMode: "numeric" },
  float: { inputMode: "decimal" },
  decimal: { inputMode: "decimal" },
  date: { type: "date" },
  datetime: { type: "datetime-local", step: 1 },
  list: { placeholder: '["a", 1]' },
  dict: { placeholder: '{"a": 1}' },
};
const HINTS = {
  str: "text",
  int: "whole number",
  float: "number",
  datetime: `time in ${Intl.DateTimeFormat().resolvedOptions().timeZone}`,
};

function argument(name, declared, choices) {
  const kind = declared.replace("?", "");
  const required = kind === declared;
  const offered = kind === "bool" ? [true, false] : choices;
  const control = offered
    ? h("select", { required }, ["", ...offered].map((each) => option(String(each))))
    : h("input", { required, ...INPUTS[kind] });
  const hint = [!offered && (HINTS[kind] ?? kind), !required && "optional"].filter(Boolean);
  return {
    element: labelled(name, control, hint.join(", ")),
    // A time is typed in the browser's zone, which need not be the server's.
    entry: () => control.value
      && [name, kind === "datetime" ? new Date(control.value).toISOString() : control.value],
  };
}

// What is pasted may bring spaces and marks that cannot be seen.
const tidy = (id) => id.normalize().replace(/^[\s\p{Cf}]+|[\s\p{Cf}]+$/gu, "");

// Without a `stream`, the form asks for the id of a new instance.
export function commandForm(stream) {
  const id = h("input", { required: true, autocomplete: "off" });
  const trigger = h("select", { required: true, onchange: choose, onblur: list });
  const why = h("textarea", { rows: 2 });
  const [slot, line] = [h("div", {}), h("div", { tabIndex: -1 })];
  const buttons = [
    session.may("submit")
      && button(stream ? "Submit" : "Create", () => send("submit"), { className: "primary" }),
    button("Propose", () => send("propose")),
  ].filter(Boolean);
  const controls = h("fieldset", {},
    !stream && labelled("Id of the new instance", id), labelled("Command", trigger), slot,
    labelled("Why", why, "kept only with a proposal"), h("div", { className: "row" }, buttons));
  const element = h("form", { onsubmit: (event) => event.preventDefault() }, controls, line);
  const made = new Map();
  // `seen` is the version on which the command was chosen, and `shown` the one on the page.
  let machine, offered, listed, inputs = [], seen, shown, last, warned;

  function list() {
    const chosen = trigger.value;
    const gone = chosen && !offered.includes(chosen);
    // An open list must not change under the pointer.
    if (same(listed, [offered, gone && chosen]) || document.activeElement === trigger) return;
    listed = [offered, gone && chosen];
    trigger.replaceChildren(option("", "Choose…"), ...offered.map((name) => option(name)),
      ...(gone ? [option(chosen, `${chosen} (not possible now)`)] : []));
    trigger.value = chosen;
  }

  function choose() {
    seen = trigger.value ? seen ?? shown : undefined;
    inputs = Object.entries(machine.commands[trigger.value] ?? {}).map(([name, declared]) => {
      const wanted = [name, declared, machine.choices[trigger.value]?.[name]];
      const key = JSON.stringify([trigger.value, wanted]);
      if (!made.has(key)) made.set(key, argument(...wanted));
      return made.get(key);
    });
    slot.replaceChildren(...inputs.map((input) => input.element));
  }

  // Says so, once, if the id is an existing one but for its letter case or spaces.
  async function isTwin(target) {
    const params = JSON.stringify({ wanted: tidy(id.value) });
    const where = "id.strip().lower() == wanted.lower()";
    const exact = await get("state", { stream: target }).catch(unlessMissing);
    const twin = exact ?? (warned !== target
      && (await get("list", { machine: machine.name, where, params, limit: 1 })).instances[0]);
    if (!twin) return false;
    warned = target;
    say(line, "bad", streamLink(twin.stream), " already exists.",
      !exact && ` To make ${target} beside it, press the button again.`);
    pause(...buttons);
    return true;
  }

  async function explainConflict(target) {
    const { events } = await newest(target, 100);
    const since = events.filter(({ kind, version }) => kind === "applied" && version > (seen ?? 0));
    if (stream && since.length > 0) seen = since[0].version;
    say(line, "bad", `Not sent: ${target} changed after you chose ${trigger.value}.`,
      since.reverse().map((event) => h("div", { className: "since" },
        `${event.actor}, `, time(event.at), ": ", what(event))),
      stream && "Your form is as you left it. Send it again if it still applies.");
    pause(...buttons);
  }

  // The outcome, or null if it is known that nothing has been stored yet.
  async function deliver(route, body) {
    // The same command has the same key, so sending it again stores nothing twice.
    const content = { ...body, expect_version: null, route };
    if (!same(last?.content, content)) {
      last = { content, key: `console-${crypto.getRandomValues(new Uint32Array(4)).join("-")}` };
    }
    try {
      return await post(route, body, { "Idempotency-Key": last.key });
    } catch (error) {
      if (!error.uncertain) throw error;
      say(line, "wait", `The outcome is unknown: ${error.message}. Finding out…`);
    }
    const { events } = await insist(() => newest(body.stream, 1000));
    const event = events.find(({ key }) => key === last.key);
    if (!event) return null;
    const outcome = event.kind === "applied" ? "applied" : "proposed";
    return { outcome, state: event.to, version: event.version };
  }

  function report(target, result) {
    if (!result) return say(line, "bad", "It has not been stored. It is safe to send it again.");
    if (result.outcome === "refused") {
      return say(line, "bad", "Refused: ", reasons(result.reasons), ".");
    }
    const name = stream ? target : link({ stream: target }, target);
    if (result.outcome === "proposed") {
      say(line, "wait", "Proposed: ", name, " is unchanged until it has ",
        result.needs?.join(", and ") ?? "approval", ".",
        result.repeat && " You had proposed it already, and it keeps the Why that it had.");
    } else {
      say(line, "good", "Applied: ", name, ` is ${result.state} (version ${result.version}).`,
        why.value && ` It needed no proposal, so this was not stored: ${why.value}`);
    }
    steady(() => {
      last = null;
      id.value = trigger.value = why.value = "";
      made.clear();
      choose();
    });
    pause(...buttons);
  }

  async function send(route) {
    id.value = tidy(id.value);
    if (!element.reportValidity()) return;
    const target = stream ?? `${machine.name}/${id.value}`;
    const body = {
      stream: target,
      trigger: trigger.value,
      text_args: Object.fromEntries(inputs.map((input) => input.entry()).filter(Boolean)),
      why: why.value.trim() || null,
      expect_version: seen,
    };
    // What is typed meanwhile would be cleared with the rest.
    const fixed = [...controls.querySelectorAll("input, select, textarea")];
    fixed.forEach((each) => (each.disabled = true));
    const free = lock(...buttons);
    say(line, "wait", "Sending…");
    try {
      if (stream || !(await isTwin(target))) report(target, await deliver(route, body));
    } catch (error) {
      const failed = () => say(line, "bad", `Not stored: ${error.message}.`);
      await (error.code === "conflict" ? explainConflict(target).catch(failed) : failed());
    }
    fixed.forEach((each) => (each.disabled = false));
    free();
    refresh();
  }

  function update(described, triggers, version, disabled = false) {
    const isRedefined = machine && !same(machine.commands, described.commands);
    [machine, offered, shown] = [described, triggers, version];
    controls.disabled = disabled;
    const isOver = triggers.length === 0 && !trigger.value;
    if (isOver && controls.contains(document.activeElement)) line.focus({ preventScroll: true });
    controls.hidden = isOver;
    list();
    if (isRedefined) choose();
  }

  return { element, update };
}
