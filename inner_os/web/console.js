// Signing in, showing the view that the address names, and keeping it up to date.
//
// A view is {element, title, show(address)}. `show` is called again whenever the address or the
// journal changes. Views that were left are kept whole, for Back and for a new sign-in.

import { get, session } from "./api.js";
import { inbox } from "./inbox.js";
import { instance } from "./instance.js";
import { machineList } from "./list.js";
import { groups, machines } from "./machines.js";
import {
  address, announce, asked, button, fill, h, heading, labelled, link, quiet, say, tag,
} from "./page.js";

const POLL_MILLISECONDS = 4000;
// Ages go up and proposals expire with no event.
const OLDEST_MILLISECONDS = 60000;
const MOST_VIEWS = 30;
const OWNER = "inner-os actor";

const [main, header, nav, caller] = ["main", "header", "nav", "#caller"]
  .map((each) => document.querySelector(each));
const views = new Map();
const waiting = tag("", "wait");
const sections = {
  inbox: link({ inbox: "" }, "Inbox ", waiting),
  machines: link({ machines: "" }, "Machines"),
  groups: link({ groups: "" }, "Groups"),
};
const problem = h("p", {});
const trouble = h("div", { className: "card narrow" }, heading("This cannot be shown"), problem,
  button("Try again", navigate));
// `last` says how things stood when the view was last brought up to date.
let [current, last, timer, running, isTroubled] = [null, null, null, 0, false];

function leave() {
  document.querySelector("dialog")?.close();
  if (current) Object.assign(current, { scroll: scrollY, focus: document.activeElement });
  current = last = null;
  document.body.style.minHeight = "";
}

function forget() {
  views.clear();
  sessionStorage.clear();
  fill(waiting);
  sections.inbox.href = address({ inbox: "" });
}

function askForToken(reason) {
  leave();
  session.signOut();
  const token = h("input", { type: "password", required: true, autocomplete: "off" });
  const line = h("div", {});
  async function signIn() {
    const secret = token.value.trim();
    try {
      if (!/^[!-~]+$/.test(secret)) throw new Error("that is not a token");
      welcome(await get("me", {}, secret), secret);
    } catch (error) {
      return say(line, "bad", `Not signed in: ${error.message}.`);
    }
    announce("");
    await navigate();
  }
  [nav, caller].forEach((part) => part.replaceChildren());
  document.title = "Inner OS";
  main.replaceChildren(h("form", { className: "card narrow" },
    heading("Sign in"),
    labelled("Token", token),
    h("p", {}, quiet("To get one: "), h("code", {}, "inner-os token add NAME --role approve")),
    button("Sign in", signIn, { type: "submit", className: "primary" }), line));
  if (reason) say(line, "bad", `Signed out: ${reason}. What you typed is kept.`);
  token.focus();
}

function signOut() {
  forget();
  announce("");
  askForToken();
}

function welcome(who, secret) {
  const [actor, role] = JSON.parse(sessionStorage.getItem(OWNER)) ?? [who.actor, who.role];
  // One person's notes are not for the next. Another role has other controls.
  if (actor !== who.actor) forget();
  if (role !== who.role) views.clear();
  sessionStorage.setItem(OWNER, JSON.stringify([who.actor, who.role]));
  session.signIn(secret);
  session.caller = who;
  nav.replaceChildren(...Object.values(sections));
  showCaller(h("span", {}, who.actor, " ", tag(who.role)));
}

function showCaller(...who) {
  caller.replaceChildren(...who, button("Sign out", signOut, { className: "plain" }));
}

// Its section, its key, and how to make it.
function wanted() {
  const [stream, machine] = [asked().get("stream"), asked().get("machine")];
  if (stream) return ["machines", `stream ${stream}`, () => instance(stream)];
  if (machine) return ["machines", `machine ${machine}`, () => machineList(machine)];
  if (asked().has("machines")) return ["machines", "machines", machines];
  return asked().has("groups") ? ["groups", "groups", groups] : ["inbox", "inbox", inbox];
}

function open() {
  const [section, key, make] = wanted();
  const view = views.get(key) ?? make();
  const hash = location.hash || address({ inbox: "" });
  views.delete(key);
  views.set(key, view);
  const oldest = [...views.keys()].find((each) => each !== "inbox");
  if (views.size > MOST_VIEWS) views.delete(oldest);
  for (const [name, each] of Object.entries(sections)) {
    each.ariaCurrent = name === section ? "true" : null;
  }
  if (view !== current) {
    leave();
    main.replaceChildren(view.element);
    const isAsLeft = view.hash === hash;
    scrollTo(0, isAsLeft ? view.scroll : 0);
    if (isAsLeft) view.focus.focus({ preventScroll: true });
  }
  current = Object.assign(view, { key, hash });
}

async function countWaiting() {
  const { ids, more } = await get("inbox", { show: session.may("approve") ? "mine" : "all" });
  fill(waiting, ids.length > 0 && `${ids.length.toLocaleString()}${more ? "+" : ""}`);
}

async function bringUpToDate(isNeeded) {
  const token = session.token;
  const who = await get("me");
  if (token !== session.token) return;
  if (!session.caller) welcome(who, token);
  if (!current) open();
  const [view, now] = [current, { position: who.position, scroll: scrollY, at: Date.now() }];
  const isSame = last?.position === now.position && last.scroll === now.scroll;
  if (!isNeeded && isSame && now.at - last.at < OLDEST_MILLISECONDS) return;
  await Promise.all([show(view), countWaiting()]);
  if (view !== current) return;
  last = now;
  document.title = `${waiting.textContent && `(${waiting.textContent}) `}${view.title} · Inner OS`;
}

async function show(view) {
  await view.show(asked());
  if (view !== current) return;
  if (view === views.get("inbox")) sections.inbox.href = view.hash;
  if (!view.element.isConnected) main.replaceChildren(view.element);
  if (!view.isLoaded && document.activeElement === document.body) {
    view.element.querySelector("h1").focus({ preventScroll: true });
  }
  view.isLoaded = true;
}

function complain(error) {
  last = null;
  if (!session.token) return;
  if (!caller.hasChildNodes()) showCaller();
  const isPassing = error.uncertain || error.code === "busy";
  isTroubled = current?.isLoaded && error.code !== "not_found";
  if (isTroubled) {
    const outlook = isPassing ? " What you typed is kept. Trying again…" : "";
    return announce(`This page is not up to date: ${error.message}.${outlook}`, true);
  }
  if (error.code === "not_found") views.delete(current?.key);
  fill(problem, error.message);
  if (!trouble.isConnected) main.replaceChildren(trouble);
}

// A slow server is asked less often.
async function update(isNeeded = true) {
  clearTimeout(timer);
  if (!session.token) return;
  const [own, began] = [++running, Date.now()];
  try {
    await bringUpToDate(isNeeded);
    if (isTroubled && own === running) announce("Up to date again.");
    if (own === running) isTroubled = false;
  } catch (error) {
    if (own === running) complain(error);
  }
  if (own !== running) return;
  header.ariaBusy = null;
  const pace = Math.min(5 * (Date.now() - began), OLDEST_MILLISECONDS);
  timer = setTimeout(update, Math.max(POLL_MILLISECONDS, pace), false);
}

function navigate() {
  if (!session.token) return null;
  if (session.caller) open();
  header.ariaBusy = "true";
  return update();
}

history.scrollRestoration = "manual";
addEventListener("hashchange", navigate);
addEventListener("unauthorized", ({ detail }) => askForToken(detail));
addEventListener("online", () => update());
addEventListener("visibilitychange", () => document.hidden || update(false));
// A run of decisions is followed by one reading.
addEventListener("refresh", () => {
  clearTimeout(timer);
  running++;
  timer = setTimeout(update, 200);
});
addEventListener("click", ({ target }) => {
  if (target.closest("#notice")) announce("");
  if (target.closest("a")?.hash === location.hash) navigate();
});
if (session.token) update();
else askForToken();
