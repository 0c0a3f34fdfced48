// A form for a command, made from the arguments that its machine declares.

import { post, query, session } from "./api.js";
import { action, h, quiet, refresh, report } from "./page.js";

const INPUTS = {
  int: { inputMode: "numeric" },
  float: { inputMode: "decimal" },
  decimal: { inputMode: "decimal" },
  date: { type: "date" },
  datetime: { type: "datetime-local", step: 1 },
  list: { placeholder: '["a", 1]' },
  dict: { placeholder: '{"a": 1}' },
};

const options = (names) => names.map((name) => h("option", { value: name }, name));
const labelled = (text, control, hint) => h("label", {}, h("span", {}, text, " ", hint), control);

function argument([name, declared]) {
  const kind = declared.replace("?", "");
  const required = kind === declared;
  const control = kind === "bool"
    ? h("select", { required }, options(["", "true", "false"]))
    : h("input", { required, ...INPUTS[kind] });
  return {
    element: labelled(name, control, quiet(required ? kind : `${kind}, optional`)),
    // A time is typed in the browser's zone, which need not be the server's.
    entry: () => control.value
      && [name, kind === "datetime" ? new Date(control.value).toISOString() : control.value],
  };
}

// Without an instance, the form asks for the id of a new one.
export function commandForm(machine, instance, verdicts = []) {
  const blocked = verdicts.filter(({ verdict }) => verdict === "blocked").map((v) => v.trigger);
  const offered = instance ? instance.allowed : machine.allowed_first;
  const triggers = offered.filter((name) => !blocked.includes(name));
  if (!session.may("propose") || triggers.length === 0) return null;
  // One key for each form shown, so sending it again after a lost reply stores nothing twice.
  const key = `console-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
  const id = h("input", { required: true });
  const why = h("input", {});
  const trigger = h("select", { onchange: showArguments }, options(triggers));
  const slot = h("div", {});
  let inputs;

  function showArguments() {
    inputs = Object.entries(machine.commands[trigger.value]).map(argument);
    slot.replaceChildren(...inputs.map((input) => input.element));
  }

  async function send({ submitter }) {
    const stream = instance ? instance.stream : `${machine.name}/${id.value}`;
    const text_args = Object.fromEntries(inputs.map((input) => input.entry()).filter(Boolean));
    const more = submitter.name === "submit"
      ? { expect_version: instance ? instance.version : 0 }
      : { why: why.value || null };
    const body = { stream, trigger: trigger.value, text_args, ...more };
    const result = await post(submitter.name, body, { "Idempotency-Key": key });
    report(result);
    if (result.outcome === "refused") return;
    if (!instance) history.pushState(null, "", `#${query({ stream })}`);
    refresh();
  }

  showArguments();
  return h("form", { className: "card", onsubmit: action(send) },
    h("h3", {}, instance ? "Send a command" : "Start an instance"),
    !instance && labelled("Id", id),
    labelled("Command", trigger),
    slot,
    labelled("Why", why, quiet("kept with a proposal")),
    h("div", { className: "row" },
      session.may("submit") && h("button", { name: "submit", className: "primary" }, "Submit"),
      h("button", { name: "propose" }, "Propose"),
    ),
  );
}
