// The machines, and one machine's instances by state.

import { get } from "./api.js";
import { commandForm } from "./form.js";
import { diagram, h, link, paged, quiet, tag } from "./page.js";

function byState({ name, counts }, chosen) {
  const most = Math.max(...Object.values(counts));
  const rows = Object.entries(counts).map(([state, count]) =>
    h("tr", { className: state === chosen ? "chosen" : "" },
      h("td", {}, link({ machine: name, state }, state)),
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
    h("td", {}, tag(state)),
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
