// Deciding by keyboard, and deciding several proposals after one confirmation.

import { session } from "./api.js";
import { cardOf, effect, title } from "./card.js";
import { announce, button, counted, facts, h, labelled, pause, quiet } from "./page.js";

const OFF = "inner-os shortcuts off";
const KEYS = [
  ["j, k", "the next or the previous proposal"],
  ["x", "select it"],
  ["a, r", "approve or reject the selection, or else this one. Enter confirms"],
  ["n", "write its note. Esc leaves the box"],
  ["o", "open its instance"],
  ["/", "search"],
  ["?", "this list"],
];

// Gives whether the button `yes` closed it.
function ask(name, content, yes, no) {
  const dialog = h("dialog", { ariaLabel: name }, h("h2", {}, name), content,
    h("div", { className: "row" }, yes, button(no, () => dialog.close())));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

export function showKeys() {
  const onchange = () => sessionStorage.setItem(OFF, box.checked ? "" : "yes");
  const box = h("input", { type: "checkbox", checked: !sessionStorage.getItem(OFF), onchange });
  const keys = facts(KEYS.map(([key, does]) => [h("kbd", {}, key), does]));
  const choice = h("label", { className: "check" }, box, "Use these keys");
  ask("Keyboard shortcuts", [keys, choice], null, "Close");
}

// What is decided is what the confirmation listed, and as it listed it.
export async function decideAll(verb, selected, byPointer) {
  const chosen = selected.filter((each) => each.can(verb)).map((each) => [each, each.terms()]);
  const left = selected.length - chosen.length;
  if (chosen.length === 0) return announce(`You cannot ${verb} that.`, true);
  if (verb === "approve" && session.caller.must_sign) {
    return chosen.forEach(([each]) => each.decide(verb));
  }
  const name = `${verb === "approve" ? "Approve" : "Reject"} ${counted(chosen.length, "proposal")}`;
  const note = h("input", {});
  const yes = button(name, () => yes.closest("dialog").close("yes"),
    { className: verb === "approve" ? "primary" : "primary bad", autofocus: !byPointer });
  if (byPointer) pause(yes);
  const items = chosen.map(([{ proposal, note: own }]) => h("li", {},
    h("strong", {}, title(proposal).map((part) => part.textContent ?? part)),
    facts([...effect(proposal), ["By", proposal.proposer], ["Your note", own.value]])));
  const kinds = Map.groupBy(chosen, ([{ proposal: { trigger, stream } }]) =>
    (stream.includes("/") ? `${trigger} ${stream.split("/")[0]}` : "change of rules"));
  const content = [
    chosen.length > 1
      && h("p", {}, [...kinds].map(([kind, some]) => `${some.length} × ${kind}`).join(", ")),
    h("ol", { tabIndex: 0, ariaLabel: "What will be decided" }, items),
    left > 0 && h("p", {}, quiet(`${left} more that you cannot ${verb} will be left.`)),
    labelled("Note", note, "for those without their own"),
  ];
  if (!(await ask(`${name}?`, content, yes, "Cancel"))) return;
  const { token } = session;
  let stored = 0;
  for (const [each, terms] of chosen) {
    if (session.token !== token) break;
    const outcome = each.terms() === terms && (await each.decide(verb, note.value.trim()));
    if (outcome === null) break;
    stored += outcome;
  }
  if (chosen.length === 1 && stored) return;
  const done = `${verb === "approve" ? "Approved" : "Rejected"} ${stored} of ${chosen.length}.`;
  const missed = stored < chosen.length;
  announce(missed ? `${done} The rest were refused, had changed or were not sent.` : done, missed);
}

function step(cards, here, by) {
  const open = (each) => each.proposal.status === "pending";
  const onScreen = (each) => each.element.getBoundingClientRect().top > 0;
  const [ahead, at] = [by > 0 ? cards : cards.toReversed(), by > 0 ? onScreen : () => true];
  const next = here ? ahead.slice(ahead.indexOf(here) + 1).find(open) : ahead.filter(at).find(open);
  next?.element.focus({ preventScroll: true });
  next?.element.scrollIntoView({ block: "nearest" });
  if (!next && by > 0) document.querySelector("main div:has(> div > article) > .more")?.click();
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  const here = cardOf.get(target.closest("article"));
  const isChord = event.ctrlKey || event.metaKey || event.altKey;
  if (isChord || document.querySelector("dialog[open]")) return;
  if (target.matches("input:not([type=checkbox]), textarea, select")) {
    const outside = here?.element ?? document.querySelector("h1");
    if (key === "Escape") outside.focus({ preventScroll: true });
    return;
  }
  if (sessionStorage.getItem(OFF) || (event.repeat && !"jk".includes(key))) return;
  const cards = [...document.querySelectorAll("article")].map((each) => cardOf.get(each));
  const selected = cards.filter((each) => each.box.checked);
  const decide = (verb) => (selected.length > 0 || here)
    && decideAll(verb, selected.length > 0 ? selected : [here], false);
  const does = {
    j: () => step(cards, here, 1),
    k: () => step(cards, here, -1),
    x: () => here?.box.isConnected && here.box.click(),
    a: () => decide("approve"),
    r: () => decide("reject"),
    n: () => here?.note.focus(),
    o: () => here?.element.querySelector("h2 a").click(),
    "/": () => document.querySelector("[type=search]")?.focus(),
    "?": showKeys,
  }[key];
  if (!does) return;
  event.preventDefault();
  does();
});
