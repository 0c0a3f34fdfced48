// Signing in, and showing the view that the address names.

import { get, session } from "./api.js";
import { inbox } from "./inbox.js";
import { instance } from "./instance.js";
import { machine, machines } from "./machines.js";
import { action, h, link, notify, quiet, tag } from "./page.js";

const POLL_MILLISECONDS = 15000;
const waiting = tag("", "wait");
let latest = 0;

function fill(selector, ...content) {
  document.querySelector(selector).replaceChildren(...h("div", {}, content).childNodes);
}

function signIn() {
  const token = h("input", { type: "password", required: true, autocomplete: "off" });
  const onsubmit = action(async () => {
    if (!/^[!-~]+$/.test(token.value.trim())) throw new Error("that is not a token");
    session.signIn(token.value.trim());
    await navigate();
  });
  fill("nav");
  fill("#caller");
  fill("main", h("form", { className: "card narrow", onsubmit },
    h("h1", {}, "Sign in"),
    h("label", {}, "Token", token),
    h("p", {}, quiet("To get one: "), h("code", {}, "inner-os token add NAME --role approve")),
    h("button", { className: "primary" }, "Sign in"),
  ));
  token.focus();
}

function signOut() {
  session.signOut();
  navigate();
}

function view() {
  const asked = new URLSearchParams(location.hash.slice(1));
  if (asked.has("stream")) return instance(asked.get("stream"), asked.get("version"));
  if (asked.has("machine")) return machine(asked.get("machine"), asked.get("state"));
  return asked.has("machines") ? machines() : inbox();
}

// Only the count follows the journal: a list that moved could put another proposal under a click.
async function countWaiting() {
  const { total } = await get("pending", { limit: 1 });
  waiting.textContent = total || "";
  document.title = total ? `(${total}) Inner OS` : "Inner OS";
}

async function show() {
  const turn = ++latest;
  if (!session.token) return signIn();
  try {
    const { actor, role } = (session.caller = await get("me"));
    if (turn !== latest) return;
    fill("nav", link({}, "Inbox ", waiting), link({ machines: "" }, "Machines"));
    fill("#caller", actor, " ", tag(role), " ", h("button", { onclick: signOut }, "Sign out"));
    const [content] = await Promise.all([view(), countWaiting()]);
    if (turn === latest) fill("main", content);
  } catch (error) {
    if (turn !== latest) return;
    notify("bad", h("strong", {}, "error: "), error.message);
    if (error.code !== "unauthorized") return fill("main");
    session.signOut();
    signIn();
  }
}

function navigate() {
  notify();
  return show();
}

addEventListener("hashchange", navigate);
addEventListener("refresh", show);
// A link to the view that is already open loads it again.
addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && navigate());
setInterval(() => session.token && countWaiting().catch(() => {}), POLL_MILLISECONDS);
show();
