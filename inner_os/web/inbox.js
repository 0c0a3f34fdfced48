// The proposals that wait, each with its grounds and the change that it would make.

import { post, session } from "./api.js";
import {
  action, facts, fields, h, link, move, paged, quiet, refresh, report, tag, time, value,
} from "./page.js";

function changes({ changes, before }) {
  return Object.entries(changes).map(([name, after]) => {
    const differs = name in before && JSON.stringify(before[name]) !== JSON.stringify(after);
    const old = differs && [h("del", {}, value(before[name])), " → "];
    return h("div", {}, `${name} `, old, value(after));
  });
}

function appends(appended, verb = "") {
  return Object.entries(appended).flatMap(([name, items]) =>
    items.map((item) => h("div", {}, quiet(verb), value(item), ` to ${name}`)));
}

function sent({ to, trigger, args, changes = {}, appended = {} }) {
  const sets = Object.entries(changes).map(([name, item]) =>
    h("div", {}, quiet("sets "), `${name} `, value(item)));
  const target = to ? link({ stream: to }, to) : "someone erased";
  return h("div", {}, `${trigger} to `, target, fields(args), sets, appends(appended, "appends "));
}

function effect(proposal) {
  if (!proposal.stream.includes("/")) {
    const lines = proposal.edits.map((line) => h(line[0] === "+" ? "ins" : "del", {}, line));
    return [
      ["Changes", lines.length > 0 && h("pre", { className: "edits" }, lines)],
      ["Makes stale", proposal.makes_stale > 0 && `${proposal.makes_stale} pending`],
      ["Makes due", proposal.makes_due > 0 && `${proposal.makes_due} of its timers, at once`],
    ];
  }
  return [
    ["Arguments", fields(proposal.args)],
    ["Moves", move(proposal.source, proposal.dest)],
    ["Sets", changes(proposal)],
    ["Appends", appends(proposal.appended)],
    ["Sends", proposal.sends.map(sent)],
    ["Undoes", proposal.reverts],
  ];
}

function decision(proposal) {
  const own = proposal.proposer === session.caller.actor;
  if (!session.may(own ? "propose" : "approve")) return null;
  const note = h("input", { placeholder: "Note (optional)", ariaLabel: "Note" });
  const decide = action(async ({ target }) => {
    const body = { note: note.value || null };
    const result = await post(`proposals/${proposal.id}/${target.name}`, body);
    report(result);
    if (!result.command) refresh();
  });
  const approve = { name: "approve", className: "primary", onclick: decide };
  const label = session.caller.must_sign ? "Approve in a terminal" : "Approve";
  return h("div", { className: "row" },
    note,
    session.may("approve") && !proposal.stale && h("button", approve, label),
    h("button", { name: "reject", onclick: decide }, "Reject"),
  );
}

function witness({ actor, at, note, signed }) {
  return h("div", {}, actor, signed && " (signed)", quiet(", ", time(at)), note && `: ${note}`);
}

function card(proposal) {
  const { stream, stale } = proposal;
  const target = stream.includes("/") ? { stream } : { machine: stream.split(":")[1] };
  return h("article", { className: "card" },
    h("h3", {},
      link(target, stream), ` ${proposal.trigger} `,
      stale && tag("stale: it can only be rejected", "bad"), quiet(proposal.id),
    ),
    facts([
      ["By", [
        proposal.proposer, " ", proposal.by_agent && [tag("agent", "wait"), " "],
        quiet(time(proposal.at)),
      ]],
      ["Why", proposal.why],
      ["Evidence", fields(proposal.evidence)],
      ...effect(proposal),
      ["Approved", proposal.witnesses.map(witness)],
      ["Needs", proposal.awaits],
      ["Stale", proposal.stale_because],
    ]),
    decision(proposal),
  );
}

// Null if nothing is pending.
export async function proposals(stream) {
  const list = h("div", {});
  const more = await paged(list, "pending", { stream }, (page) => page.proposals.map(card));
  return list.hasChildNodes() ? [list, more] : null;
}

export async function inbox() {
  return [h("h1", {}, "Inbox"), (await proposals()) ?? quiet("Nothing waits for a decision.")];
}
