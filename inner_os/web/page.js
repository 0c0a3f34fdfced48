// The parts that every view is built from. Text only ever enters the page as a text node.

import { get, query } from "./api.js";

// Controls, and the marks that would reorder what an approver reads.
const UNPRINTABLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

function spelt(character) {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

export function h(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) element.append(child);
    else if (child != null && child !== false) {
      element.append(String(child).replace(UNPRINTABLE, spelt));
    }
  }
  return element;
}

export const link = (fields, ...text) => h("a", { href: `#${query(fields)}` }, text);
export const tag = (text, tone = "") => h("span", { className: `tag ${tone}` }, text);
export const quiet = (...text) => h("span", { className: "quiet" }, text);
export const value = (given) => h("code", {}, JSON.stringify(given));

// The paths in a chart's state. They share their top state, unlike the parts of a flat name.
function leaves(state) {
  const parts = state.split(" + ");
  return parts.every((part) => part.startsWith(`${parts[0].split("/")[0]}/`)) ? parts : [state];
}

export function states(state, tone, except = []) {
  const rest = leaves(state).filter((leaf) => !except.includes(leaf));
  const shown = rest.length > 0 ? rest : leaves(state);
  return shown.map((leaf, at) => [at > 0 && " ", tag(leaf, tone)]);
}

// Regions that stay as they are go unsaid.
export const move = (from, to) =>
  [states(from, "", leaves(to)), " → ", states(to, "accent", leaves(from))];

export function time(at) {
  const shown = new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return h("time", { dateTime: at, title: at }, shown);
}

export function fields(given) {
  return Object.entries(given).map(([name, item]) => h("div", {}, `${name} `, value(item)));
}

// Rows of [label, content]. Those with nothing to say are left out.
export function facts(rows) {
  const filled = rows.filter(([, content]) => content && content.length !== 0);
  return h("dl", {}, filled.map(([label, content]) => [h("dt", {}, label), h("dd", {}, content)]));
}

// As an image, the drawing can run nothing and cannot restyle the page.
export async function diagram(of, version) {
  const { svg, message } = await get("diagram", { of, version }).catch((error) => error);
  if (!svg) return h("figure", {}, quiet(`There is no diagram: ${message}`));
  const src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
  return h("figure", {}, h("img", { src, alt: `The diagram of ${of}` }));
}

export function notify(tone, ...content) {
  const notice = document.querySelector("#notice");
  notice.replaceChildren(tone ? h("div", { className: tone }, content) : "");
}

export function refresh() {
  dispatchEvent(new Event("refresh"));
}

export function report(result) {
  const { outcome, stream, state } = result;
  const label = h("strong", {}, `${outcome}: `);
  if (outcome === "refused") {
    const how = "Your private key never comes to the server. Sign from a terminal, with its path:";
    const signing = result.command && [h("p", {}, how), h("pre", {}, result.command)];
    notify("bad", label, result.reasons.join(", and "), signing);
  } else if (outcome === "proposed") {
    notify("wait", label, `${stream} is unchanged; it needs ${result.needs.join(", and ")}`);
  } else if (outcome === "rejected") {
    notify("good", label, `${stream} is unchanged`);
  } else {
    notify("good", label, `${stream} is ${state} (version ${result.version})`);
  }
}

// A handler that runs once at a time, and shows its error.
export function action(work) {
  let busy = false;
  return async (event) => {
    event.preventDefault();
    // The second click of a double one might land on the next proposal's button.
    if (busy || event.detail > 1) return;
    busy = true;
    try {
      await work(event);
    } catch (error) {
      notify("bad", h("strong", {}, "error: "), error.message);
      if (["unauthorized", "conflict"].includes(error.code)) refresh();
    }
    busy = false;
  };
}

// Fills `list` from a paged route, and gives the button that loads more.
export async function paged(list, path, parameters, render) {
  let after;
  async function load() {
    const page = await get(path, { ...parameters, after });
    list.append(...render(page));
    after = page.next;
    more.hidden = after === null;
  }
  const more = h("button", { onclick: action(load) }, "Show more");
  await load();
  return more;
}
