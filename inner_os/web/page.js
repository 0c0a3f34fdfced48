// The parts that every view is built from. Text only ever enters the page as a text node.
//
// A view makes its controls once, and later only `fill`s the parts between them. So what was
// typed, the focus and the scroll position need no saving.

import { get, query } from "./api.js";

// Controls, and the marks that would reorder what an approver reads.
const UNPRINTABLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
const READING_MILLISECONDS = 1000;

function spelt(character) {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

export function h(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) element.append(child);
    else if (child != null && child !== false && child !== "") {
      element.append(String(child).replace(UNPRINTABLE, spelt));
    }
  }
  return element;
}

function patch(old, wanted) {
  const [have, want] = [[...old.childNodes], [...wanted.childNodes]];
  have.slice(want.length).forEach((node) => node.remove());
  want.forEach((node, at) => {
    if (node.tagName === "DETAILS") node.open = have[at]?.open;
    if (!have[at]) old.append(node);
    else if (have[at].isEqualNode(node)) return;
    else if (node.tagName && have[at].cloneNode().isEqualNode(node.cloneNode())) {
      patch(have[at], node);
    } else have[at].replaceWith(node);
  });
}

// Changes only the nodes that differ. It is for text and links, and not for controls.
export const fill = (element, ...content) => patch(element, h("div", {}, content));

// Keeps an element from shrinking, which would pull up what is below it.
export function keepHeight(element) {
  if (element.offsetHeight) element.style.minHeight = `${element.getBoundingClientRect().height}px`;
}

let pointer = null;
for (const kind of ["pointermove", "pointerdown"]) {
  addEventListener(kind, (event) => (pointer = [event.clientX, event.clientY]));
}

// Makes a change, and scrolls so that what is under the pointer stays there.
export function steady(change) {
  const at = (point) => point && document.elementFromPoint(...point);
  const moves = (element) => element?.closest("main > *") && !element.closest(".toolbar");
  const anchors = [];
  let each = [at(pointer), at([innerWidth / 3, innerHeight / 2])].find(moves);
  if (!moves(at(pointer)) && scrollY === 0) each = null;
  for (; each; each = each.parentElement) anchors.push([each, each.getBoundingClientRect().top]);
  change();
  const [anchor, top] = anchors.find(([element]) => element.checkVisibility()) ?? [];
  const shift = anchor ? anchor.getBoundingClientRect().top - top : 0;
  if (Math.abs(shift) < 1) return;
  document.body.style.minHeight = `${scrollY + shift + innerHeight}px`;
  scrollBy(0, shift);
}

export const asked = () => new URLSearchParams(location.hash.slice(1));
export const address = (fields) => `#${query(fields)}`.replace(/=$/, "");

// Changes some of the address. What is being typed replaces the last entry in the history.
export function go(fields, { typed = false } = {}) {
  const now = asked();
  const kept = Object.fromEntries([...now.keys()].map((name) => [name, now.getAll(name)]));
  for (const [name, value] of Object.entries(fields)) kept[name] = value || null;
  history[typed ? "replaceState" : "pushState"](null, "", address(kept));
  dispatchEvent(new Event("hashchange"));
}

export const refresh = () => dispatchEvent(new Event("refresh"));

export const link = (fields, ...text) => h("a", { href: address(fields) }, text);
export const tag = (text, tone = "") => h("span", { className: `tag ${tone}` }, text);
export const quiet = (...text) => h("span", { className: "quiet" }, text);
export const heading = (...text) => h("h1", { tabIndex: -1 }, text);
export const option = (value, text = value) => h("option", { value }, text);
export const counted = (count, noun) =>
  `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const joined = (items, between) => items.map((item, at) => [at > 0 && between, item]);

export const panel = (title, ...content) =>
  h("section", { className: "card" }, h("h2", {}, title), content);

export const labelled = (text, control, hint) =>
  h("label", {}, h("span", {}, text, hint && [" ", quiet(hint)]), control);

// Rows of [label, content]. Those with nothing to say are left out.
export function facts(rows) {
  const filled = rows.filter(([, content]) => content && content.length !== 0);
  return filled.length > 0
    && h("dl", {}, filled.map(([label, content]) => [h("dt", {}, label), h("dd", {}, content)]));
}

// Tells a screen reader what the page shows in its place. Only `trouble` is drawn as well.
export function announce(text, trouble = false) {
  const notice = document.querySelector("#notice");
  notice.className = trouble ? "bad" : "unseen";
  fill(notice, text);
}

// A line that says how an action stands.
export function say(line, tone, ...content) {
  steady(() => {
    line.className = `message ${tone}`;
    fill(line, content);
  });
  if (tone) announce(line.textContent);
}

const locks = new WeakMap();

// Gives the function that frees them. Unlike `disabled`, this leaves a button its focus.
export function lock(...buttons) {
  const count = (step) => buttons.forEach((each) => {
    locks.set(each, (locks.get(each) ?? 0) + step);
    each.ariaDisabled = locks.get(each) ? "true" : null;
  });
  count(1);
  return () => count(-1);
}

// For buttons that have just appeared or changed their meaning: a click on its way is not for them.
export const pause = (...buttons) => setTimeout(lock(...buttons), READING_MILLISECONDS);

// It runs once at a time, and shows that it is busy.
export function button(label, work, properties = {}) {
  const element = h("button", { type: "button", ...properties }, label);
  element.onclick = async (event) => {
    event.preventDefault();
    // The second click of a double one was aimed at whatever was here before.
    if (element.ariaDisabled || event.detail > 1) return;
    const free = lock(element);
    element.ariaBusy = "true";
    try {
      await work(event);
    } catch (error) {
      announce(`error: ${error.message}`, true);
    }
    element.ariaBusy = null;
    free();
  };
  return element;
}

// A key that is held down presses one button, and not also the next that gets the focus.
addEventListener("keydown", (event) => {
  const { repeat, key, target } = event;
  if (repeat && key === "Enter" && target.matches("button")) event.preventDefault();
});

// A box whose text is the `q` of the address, and a function that makes it so after Back.
export function searchBox(label, placeholder) {
  const box = h("input", { type: "search", ariaLabel: label, placeholder });
  let timer = null;
  box.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      timer = null;
      if (box.isConnected) go({ q: box.value }, { typed: true });
    }, 250);
  };
  return [box, () => timer === null && box.isConnected && (box.value = asked().get("q") ?? "")];
}

// Gives a function that draws it. As an image, it can run nothing and cannot restyle the page.
export function diagram() {
  const figure = h("figure", { tabIndex: 0 }, quiet("Drawing…"));
  const zoom = h("label", { className: "check quiet" },
    h("input", { type: "checkbox" }), "Full size");
  const open = matchMedia("(min-width: 56rem)").matches;
  const element = h("details", { className: "card", open },
    h("summary", {}, "Diagram"), figure, zoom);
  let drawn;
  async function draw(of, version, stamp) {
    const wanted = JSON.stringify([of, version, stamp]);
    if (drawn === wanted) return;
    drawn = wanted;
    const { svg, message } = await get("diagram", { of, version }).catch((error) => error);
    if (drawn !== wanted) return;
    let content = quiet(`There is no diagram: ${message}`);
    if (svg) {
      const src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
      content = h("img", { src, alt: `The diagram of ${of}` });
      await content.decode().catch(() => {});
    }
    if (drawn === wanted) steady(() => figure.replaceChildren(content));
    if (!svg) drawn = null;
  }
  return { element, draw };
}
