// The machines, and one machine's instances by state.

import { get } from "./api.js";
import { commandForm } from "./form.js";
import { diagram, h, link, paged, quiet, states, tag } from "./page.js";

// Each state that has instances, after its parent. Only innermost ones come counted.
function tree({ counts, states: all = [], definition }) {
  const structure = new Map(Object.entries(definition?.structure ?? {}));
  const counted = new Map(Object.entries(counts));
  const children = Map.groupBy(new Set([...all, ...counted.keys()]),
    (state) => structure.get(state)?.parent ?? "");
  const under = (parent, depth) => (children.get(parent) ?? []).flatMap((state) => {
    const inner = under(state, depth + 1);
    const parts = inner.filter((row) => row.depth === depth + 1).map((row) => row.count);
    // An instance is in every region at once.
    const within = structure.get(state)?.parallel ? parts[0] : parts.reduce((a, b) => a + b, 0);
    const count = counted.get(state) ?? within;
    const label = parent ? state.slice(parent.length + 1) : state;
    return count ? [{ state, label, depth, count }, ...inner] : [];
  });
  return under("", 0);
}

function byState(machine, chosen) {
  const found = tree(machine);
  const most = Math.max(...found.map(({ count }) => count));
  const rows = found.map(({ state, label, depth, count }) =>
    h("tr", { className: state === chosen ? "chosen" : "" },
      h("td", {}, "\u2003".repeat(depth), link({ machine: machine.name, state }, label)),
      h("td", { className: "number" }, count.toLocaleString()),
      h("td", {}, h("progress", { max: most, value: count, ariaHidden: "true" })),
    ));
  return rows.length > 0 ? h("table", {}, rows) : quiet("No instances yet.");
}

export async function machines() {
  const all = (await get("machines")).machines;
  const isEmpty = (each) => Object.keys(each.counts).length === 0;
  const cards = all.sort((a, b) => isEmpty(a) - isEmpty(b)).map((each) =>
    h("section", { className: "card" },
      h("h3", {}, link({ machine: each.name }, each.name)), byState(each),
    ));
  return [h("h1", {}, "Machines"), h("div", { className: "grid" }, cards)];
}

function row({ stream, state, version }) {
  return h("tr", {},
    h("td", {}, link({ stream }, stream)),
    h("td", {}, states(state)),
    h("td", { className: "number" }, version),
  );
}

export async function machine(name, state) {
  const rows = h("tbody", {});
  const [described, figure, more] = await Promise.all([
    get("machine", { name }),
    diagram(name),
    paged(rows, "list", { machine: name, state }, (page) => page.instances.map(row)),
  ]);
  const headings = h("tr", {},
    h("th", {}, "Instance"), h("th", {}, "State"), h("th", { className: "number" }, "Version"),
  );
  return [
    h("h1", {}, state ? [link({ machine: name }, name), " ", tag(state, "accent")] : name),
    h("div", { className: "columns" },
      h("div", {},
        h("section", { className: "card" }, h("h3", {}, "By state"), byState(described, state)),
        rows.hasChildNodes() && h("section", { className: "card" },
          h("table", {}, h("thead", {}, headings), rows), more,
        ),
      ),
      h("div", {}, figure, commandForm(described)),
    ),
  ];
}
