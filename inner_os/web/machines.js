// The machines with their instances by state, and the groups with their members.

import { get } from "./api.js";
import {
  counted, facts, fill, h, heading, joined, link, panel, quiet, steady, tag,
} from "./page.js";

// Each state that has instances, after its parent. Only innermost ones come counted.
function tree({ counts, states: all = [], definition }) {
  const structure = new Map(Object.entries(definition?.structure ?? {}));
  const totals = new Map(Object.entries(counts));
  const children = Map.groupBy(new Set([...all, ...totals.keys()]),
    (state) => structure.get(state)?.parent ?? "");
  const under = (parent, depth) => (children.get(parent) ?? []).flatMap((state) => {
    const inner = under(state, depth + 1);
    const parts = inner.filter((row) => row.depth === depth + 1).map((row) => row.count);
    // An instance is in every region at once.
    const within = structure.get(state)?.parallel ? parts[0] : parts.reduce((a, b) => a + b, 0);
    const count = totals.get(state) ?? within;
    const label = parent ? state.slice(parent.length + 1) : state;
    return count ? [{ state, label, depth, count }, ...inner] : [];
  });
  return under("", 0);
}

export function byState(machine, chosen) {
  const found = tree(machine);
  const most = Math.max(...found.map(({ count }) => count));
  const rows = found.map(({ state, label, depth, count }) =>
    h("tr", { ariaCurrent: state === chosen ? "true" : null },
      h("td", {}, "\u2003".repeat(depth), link({ machine: machine.name, state }, label)),
      h("td", { className: "number" }, count.toLocaleString()),
      h("td", {}, h("progress", { max: most, value: count, ariaHidden: "true" })),
    ));
  return rows.length > 0 ? h("table", {}, rows) : quiet("No instances yet.");
}

// A page of panels that has no controls.
function overview(title, panels) {
  const grid = h("div", { className: "grid" });
  async function show() {
    const content = await panels();
    steady(() => fill(grid, content));
  }
  return { element: h("div", {}, heading(title), grid), title, show };
}

export const machines = () => overview("Machines", async () => {
  const all = (await get("machines")).machines;
  const isEmpty = (each) => Object.keys(each.counts).length === 0;
  return all.sort((a, b) => isEmpty(a) - isEmpty(b)).map((each) =>
    panel(link({ machine: each.name }, each.name), byState(each)));
});

export const groups = () => overview("Groups", async () => {
  const all = (await get("groups")).groups;
  if (all.length === 0) {
    return h("p", {}, "There are none. To make one: ",
      h("code", {}, "inner-os group create NAME MEMBER..."));
  }
  return all.map(({ name, members, managed_by, count }) =>
    panel(link({ stream: `inner-os.group/${name}` }, name), facts([
      ["Members", joined(members.map((each) => tag(each)), " ")],
      ["Changed by", `${counted(count, "member")} of ${managed_by}`],
    ])));
});
