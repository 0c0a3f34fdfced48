// The proposals that wait. It opens on those that the caller could approve.

import { get, session } from "./api.js";
import { button, fill, go, h, heading, option, quiet, searchBox } from "./page.js";
import { queue } from "./queue.js";
import { decideAll, showKeys } from "./selection.js";

const SHOWN = { mine: "For me", own: "Proposed by me", stale: "Stale", all: "All" };

export function inbox() {
  const mayApprove = session.may("approve");
  const [search, showSearch] = searchBox("Search proposals", "Search");
  const machine = h("select", { ariaLabel: "Machine", onchange: () => go({ of: machine.value }) },
    option("", "All machines"));
  const tabs = Object.entries(SHOWN).filter(([name]) => mayApprove || name !== "mine")
    .map(([name, label]) => button(label, () => go({ inbox: null, show: name }), { name }));
  const [count, chosen, slot] = [quiet(), h("span", {}), h("div", {})];
  const empty = h("p", { className: "empty" });
  const cards = () => [...(current?.cards.values() ?? [])];
  const selected = () => cards().filter(({ box }) => box.checked);
  // A change of rules is selected only by itself, so that it cannot pass among routine ones.
  const routine = () =>
    cards().filter(({ box, proposal }) => !box.disabled && proposal.stream.includes("/"));
  const all = h("input", {
    type: "checkbox",
    ariaLabel: "Select all that are shown",
    onchange: ({ target: { checked } }) =>
      (checked ? routine() : cards()).forEach(({ box }) => (box.checked = checked)),
  });
  const bulk = (verb, label, className) => button(`${label}…`,
    (event) => decideAll(verb, selected(), event.detail > 0),
    { className, ariaLabel: `${label} selected` });
  const actions = [
    mayApprove && !session.caller.must_sign && bulk("approve", "Approve", "primary"),
    bulk("reject", "Reject", ""),
  ].filter(Boolean);
  const clear = button("Clear decided", () => load(filter), { className: "plain" });
  const element = h("div", { className: "single", onchange: summarise },
    h("div", { className: "head" }, heading("Inbox"), count, clear,
      button("Shortcuts", showKeys, { className: "plain wide" })),
    h("div", { className: "filters" },
      h("div", { className: "tabs", role: "group", ariaLabel: "Which proposals" }, tabs),
      search, machine),
    h("div", { className: "toolbar", hidden: !session.may("propose") },
      h("label", { className: "check" }, all, chosen), actions),
    slot, empty);
  // `next` takes the place of `current` once it has loaded.
  let filter, current, next;

  function summarise() {
    if (!current?.ids) return;
    const picked = selected().length;
    all.checked = picked > 0 && routine().every(({ box }) => box.checked);
    all.indeterminate = picked > 0 && !all.checked;
    fill(chosen, picked ? `${picked} selected` : "Select all");
    actions.forEach((each) => (each.disabled = picked === 0));
    clear.disabled = cards().every(({ proposal }) => current.ids.includes(proposal.id));
    fill(count, `${current.ids.length.toLocaleString()}${current.isCut ? "+" : ""} waiting`);
    const nothing = filter.search || filter.machine ? "No proposal matches."
      : filter.show === "mine" ? "Nothing waits for your approval. Others' proposals are under All."
        : "Nothing waits here.";
    fill(empty, current.ids.length === 0 && nothing);
  }

  async function refresh() {
    const loading = next;
    await (loading ?? current).refresh();
    if (!loading || loading !== next) return;
    if (current) loading.cards.forEach((each) => each.pause());
    [current, next] = [loading, null];
    slot.replaceChildren(current.element);
    slot.inert = false;
    summarise();
  }

  function load(wanted) {
    filter = wanted;
    next = queue(filter, { selectable: session.may("propose"), onchange: summarise });
    // These are about to give way to others.
    slot.inert = true;
    cards().forEach(({ box }) => (box.checked = false));
    summarise();
    return refresh();
  }

  async function show(asked) {
    const usual = mayApprove ? "mine" : "all";
    const wanted = {
      show: tabs.find(({ name }) => name === asked.get("show"))?.name ?? usual,
      search: asked.get("q") ?? "",
      machine: asked.get("of"),
    };
    tabs.forEach((tab) => (tab.ariaPressed = tab.name === wanted.show));
    showSearch();
    const names = machine.length === 1 && get("machines");
    const isSame = JSON.stringify(wanted) === JSON.stringify(filter);
    const [found] = await Promise.all([names, isSame ? refresh() : load(wanted)]);
    if (found) fill(machine, option("", "All machines"), found.machines.map((m) => option(m.name)));
    machine.value = filter.machine ?? "";
  }

  return { element, title: "Inbox", show };
}
