// One proposal: its grounds, the change that it would make, and the buttons that decide it.
// A card stays in its place once it is decided, and never gets shorter.

import { get, insist, post, session } from "./api.js";
import { edits } from "./edits.js";
import {
  announce, button, counted, facts, fill, h, joined, keepHeight, lock, pause, quiet, refresh,
  steady, tag,
} from "./page.js";
import { appends, fields, move, reasons, same, sets, span, streamLink, time } from "./values.js";

export const cardOf = new WeakMap();

function sent({ to, trigger, args, changes, appended }) {
  const target = to ? streamLink(to) : "someone erased";
  return h("div", {}, `${trigger} to `, target,
    fields(args), sets(changes, args), appends(appended, "appends "));
}

// Rows for `facts`: what approving it would do, and to what.
export function effect(proposal) {
  const { args, data, changes, makes_stale, makes_due } = proposal;
  if (!proposal.stream.includes("/")) {
    return [
      ["Changes", edits(proposal.edits)],
      ["Makes stale", makes_stale !== null && counted(makes_stale, "pending proposal")],
      ["Makes due", makes_due > 0 && `${counted(makes_due, "timer")}, at once`],
    ];
  }
  const beside = (given, isShown) =>
    fields(Object.fromEntries(Object.entries(given).filter(([name]) => !isShown(name))));
  return [
    ["Data", beside(data, (name) => Object.hasOwn(changes, name))],
    ["Arguments", beside(args, (name) => same(args[name], changes[name]))],
    ["Sets", fields(changes, proposal.before)],
    ["Appends", appends(proposal.appended)],
    ["Moves", move(proposal.source, proposal.dest)],
    ["Sends", proposal.sends.map(sent)],
    ["Undoes", proposal.reverts],
  ];
}

export const title = ({ stream, trigger }) => [trigger, " ", streamLink(stream)];

const vote = ({ actor, at, note, signed }) =>
  [actor, signed && " (signed)", quiet(", ", time(at)), note && `: ${note}`];

function grounds(proposal) {
  return facts([
    ...effect(proposal),
    ["Why", proposal.why],
    ["Evidence", fields(proposal.evidence)],
    ["By", [
      proposal.proposer, " ", proposal.by_agent && [tag("agent", "wait"), " "],
      quiet(span(proposal.at), " ago"),
    ]],
    ["Approved", proposal.witnesses.map((each) => h("div", {}, vote(each)))],
  ]);
}

const ownVotes = ({ witnesses, rejection }, verb) => (verb === "approve" ? witnesses : [rejection])
  .filter((each) => each?.actor === session.caller.actor).length;

// Its tone, then its words.
function standing(proposal) {
  const { status, witnesses, rejection, cannot_approve } = proposal;
  const strong = (words) => h("strong", {}, words);
  if (status === "erased") return ["", "It is gone: its person has been erased."];
  if (rejection) return ["bad", strong("Rejected"), " by ", vote(rejection)];
  if (status !== "pending") {
    return ["good", strong(status === "reverted" ? "Approved, since reverted," : "Approved"),
      " by ", joined(witnesses.map(vote), "; ")];
  }
  if (proposal.stale) {
    return ["bad", strong("Stale: "), proposal.stale_because, ". It can only be rejected."];
  }
  const needs = `It needs ${proposal.awaits}.`;
  if (cannot_approve && ownVotes(proposal, "approve")) {
    return ["good", strong("You approved. "), needs];
  }
  // The refusal may end with who is needed.
  const why = session.may("approve")
    && cannot_approve?.replace(`: it needs ${proposal.awaits}`, "");
  return ["", needs, why && ` You cannot approve: ${why}.`];
}

// `fill` takes over the nodes that it is given, and a remark is drawn again and again.
const copied = (words) => words.flat(Infinity).map((each) => each?.cloneNode?.(true) ?? each);

// What the reply to one's own vote says of the proposal.
function after(proposal, { outcome, needs }, note) {
  const own = { actor: session.caller.actor, at: new Date().toISOString(), note };
  if (outcome === "rejected") return { ...proposal, status: "rejected", rejection: own };
  const voted = { ...proposal, witnesses: [...proposal.witnesses, own], cannot_approve: "voted" };
  if (outcome === "applied") return { ...voted, status: "approved" };
  return { ...voted, awaits: needs.join(", and ") };
}

export function card(proposal, { selectable }) {
  const { id } = proposal;
  const name = `${proposal.trigger} ${proposal.stream} (${id})`;
  const draft = `note ${id}`;
  const head = h("h2", {}, title(proposal));
  const [body, line] = [h("div", { className: "body" }), h("div", {})];
  const box = h("input", { type: "checkbox", ariaLabel: `Select ${name}` });
  const note = h("input", {
    placeholder: "Note (optional)",
    ariaLabel: `Note on ${name}`,
    oninput: () => sessionStorage.setItem(draft, note.value),
  });
  const label = session.caller.must_sign ? "Approve in a terminal" : "Approve";
  const approve = button(label, () => decide("approve"),
    { className: "primary approve", ariaLabel: `${label}: ${name}` });
  const reject = button("Reject", () => decide("reject"),
    { className: "reject", ariaLabel: `Reject: ${name}` });
  const controls = h("div", { className: "decision" }, note, approve, reject, line);
  const element = h("article", { className: "card", tabIndex: -1, ariaLabel: name },
    h("div", { className: "head" }, selectable && box, head, h("code", { className: "quiet" }, id)),
    body, controls);
  // `remark` is of one's own last attempt. No read that began before `touched` is believed.
  let [remark, result, busy, touched] = [null, null, false, 0];

  const can = (verb) => proposal.status === "pending"
    && (verb === "approve" ? !proposal.cannot_approve : proposal.can_reject);

  function draw() {
    const isOpen = proposal.status === "pending";
    const hadFocus = element.contains(document.activeElement);
    [body, controls].forEach(keepHeight);
    if (isOpen) fill(body, grounds(proposal));
    if (proposal.status === "erased") [head, body].forEach((part) => fill(part, "Erased"));
    const kept = sessionStorage.getItem(draft) ?? "";
    if (note.value !== kept) note.value = kept;
    approve.hidden = !can("approve");
    reject.hidden = !can("reject");
    box.disabled = approve.hidden && reject.hidden;
    box.checked &&= !box.disabled;
    note.hidden = box.disabled && !kept && document.activeElement !== note;
    note.readOnly = busy || box.disabled;
    const [tone, ...words] = (isOpen && remark?.words) || standing(proposal);
    line.className = `message ${tone}`;
    const sequel = result ?? (remark?.isRefusal && remark.words.slice(1));
    fill(line, copied(words), !isOpen && h("div", {}, copied([sequel])));
    element.className = `card ${isOpen ? "" : `decided ${tone}`}`;
    if (hadFocus && !document.activeElement.matches("article :not([hidden], :disabled)")) {
      element.focus({ preventScroll: true });
    }
  }

  function tell(words, more) {
    remark = words && { words, ...more };
    steady(draw);
    announce(`${name}: ${line.textContent}`);
  }

  async function read() {
    const [found] = (await get("inbox/proposals", { id })).proposals;
    proposal = found ?? { ...proposal, status: "erased" };
  }

  // As `decide`.
  async function send(verb, text) {
    const before = ownVotes(proposal, verb);
    const isStored = () => ownVotes(proposal, verb) > before;
    let reply;
    try {
      reply = await post(`proposals/${id}/${verb}`, { note: text });
    } catch (error) {
      if (!error.uncertain) throw error;
      tell(["wait", `The outcome is unknown: ${error.message}. Finding out…`]);
      await insist(read);
      if (isStored()) return true;
      tell(["bad", "Your decision has not been stored. It is safe to try again."], { isStored });
      return null;
    }
    if (reply.outcome !== "refused") {
      proposal = after(proposal, reply, text);
      if (reply.outcome === "applied") {
        const now = reply.stream.includes("/") ? `is ${reply.state}` : "is in force";
        result = `${reply.stream} ${now}`;
      }
      return true;
    }
    // A browser or a proxy may have sent it twice.
    await read().catch(() => {});
    if (isStored()) return true;
    const how = "Your private key never comes to the server. Sign from a terminal, with its path:";
    if (reply.command) tell(["wait", how, h("pre", {}, reply.command)]);
    else tell(["bad", "Refused: ", reasons(reply.reasons), "."], { isRefusal: true });
    return false;
  }

  // True if it was stored, false if it was refused, and null if the next would fail too.
  async function decide(verb, sharedNote = "") {
    if (busy || !can(verb)) return false;
    const free = lock(approve, reject);
    busy = true;
    tell(["wait", verb === "approve" ? "Approving…" : "Rejecting…"]);
    const stored = await send(verb, note.value.trim() || sharedNote || null).catch((error) => {
      tell(["bad", `Not stored: ${error.message}.`]);
      return null;
    });
    [busy, touched] = [false, performance.now()];
    if (stored) {
      sessionStorage.removeItem(draft);
      box.checked = false;
      tell(null);
    } else steady(draw);
    free();
    element.dispatchEvent(new Event("change", { bubbles: true }));
    refresh();
    return stored;
  }

  const terms = () => JSON.stringify([proposal.data, proposal.before, proposal.makes_stale]);

  function update(found, began) {
    if (busy || began < touched || proposal.status !== "pending") return;
    const [old, could] = [terms(), can("approve")];
    proposal = found ?? { ...proposal, status: "erased" };
    // A request that was given up for lost may arrive after all.
    if (remark?.isStored?.()) {
      remark = null;
      sessionStorage.removeItem(draft);
    }
    if (proposal.stale && !remark?.isRefusal) remark = null;
    if (can("approve") && (!could || terms() !== old)) pause(approve);
    draw();
  }

  const self = {
    element, box, note, can, decide, update, terms,
    pause: () => pause(approve, reject),
    get proposal() {
      return proposal;
    },
  };
  cardOf.set(element, self);
  draw();
  return self;
}
