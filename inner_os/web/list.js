// One machine's instances. The search, the filters and the order are all in the address.

import { get, session } from "./api.js";
import { condition, parts, TESTS } from "./filters.js";
import { commandForm } from "./form.js";
import { byState } from "./machines.js";
import {
  asked as addressed, button, counted, diagram, fill, go, h, heading, labelled, link, option, panel,
  quiet, searchBox, steady,
} from "./page.js";
import { isNumber, same, span, states, text, value } from "./values.js";

const PAGE = 100;
const MOST_COLUMNS = 4;
const WAITS = [[1, "an hour"], [24, "a day"], [168, "a week"], [720, "30 days"], [8760, "a year"]];

function cells({ stream, state, data, since }, columns) {
  const cell = (label, content, className = "") => {
    const made = h("td", { className }, h("div", {}, content));
    made.dataset.label = label;
    return made;
  };
  return [
    h("th", { scope: "row" }, link({ stream }, text(stream))),
    cell("State", states(state)),
    columns.map((name) =>
      cell(name, value(data[name] ?? null), isNumber(data[name]) ? "number" : "")),
    cell("In state", since && span(since), "number"),
  ];
}

export function machineList(name) {
  const menu = (key, ...options) =>
    h("select", { onchange: ({ target }) => go({ [key]: target.value }) }, options);
  const [search, showSearch] = searchBox("Search instances", "Search by id or data");
  const [state, order] = [menu("state"), menu("sort")];
  const hours = menu("hours", option("", "any"),
    WAITS.map(([n, long]) => option(n, `over ${long}`)));
  const field = h("select", { ariaLabel: "Field" });
  const test = h("select", { ariaLabel: "Test" },
    Object.entries(TESTS).map((each) => option(...each)));
  const operand = h("input", { ariaLabel: "Value", placeholder: "value" });
  const adder = h("form", { className: "filters" }, field, test, operand,
    button("Add filter", addFilter, { type: "submit" }));
  const chips = h("div", { className: "filters" });
  const [head, rows, count, counts] = [h("tr", {}), h("tbody", {}), h("p", {}), h("div", {})];
  const table = h("table", { className: "instances", hidden: true }, h("thead", {}, head), rows);
  const more = button("Show more", () => page(listing), { hidden: true, className: "more" });
  const [figure, form] = [diagram(), session.may("propose") && commandForm(null)];
  const creator = h("details", { className: "card", hidden: true },
    h("summary", {}, "New instance"), form && form.element);
  const element = h("div", { hidden: true }, heading(name),
    h("div", { className: "columns listing" },
      creator,
      h("section", { className: "card", ariaLabel: "Instances" },
        h("div", { className: "filters" }, search),
        h("div", { className: "filters" },
          labelled("State", state), labelled("Time in state", hours), labelled("Order", order)),
        adder, chips,
        h("div", { className: "scroll" }, table), count, more),
      h("div", {}, panel("By state", counts), figure.element)));
  // The `listing` has the query that is shown, its cursor, and its rows by stream.
  let [turn, filters, listing] = [0, [], null];

  function addFilter() {
    if (!operand.value.trim() && test.value !== "empty") return operand.focus();
    const added = `${field.value}:${test.value}:${operand.value.trim()}`;
    go({ filter: [...addressed().getAll("filter"), added] });
    operand.value = "";
  }

  function showControls(machine, asked) {
    const names = Object.keys(machine.definition.data ?? {});
    const all = new Set([...machine.states, ...Object.keys(machine.counts)]);
    fill(state, option("", "any"), [...all].map((each) => option(each)));
    fill(field, names.map((each) => option(each)));
    fill(order, option("", "id"), option("-stream", "id, descending"),
      option("since", "longest in state"), option("-since", "shortest in state"),
      option("-at", "last changed"),
      names.map((each) =>
        [option(`data.${each}`, each), option(`-data.${each}`, `${each}, descending`)]));
    adder.hidden = names.length === 0;
    for (const [control, key] of [[state, "state"], [hours, "hours"], [order, "sort"]]) {
      control.value = asked.get(key) ?? "";
    }
    showSearch();
    if (same(filters, asked.getAll("filter"))) return;
    filters = asked.getAll("filter");
    if (chips.contains(document.activeElement)) operand.focus();
    chips.replaceChildren(...filters.map((filter) => {
      const [its, kind, typed] = parts(filter);
      const words = `${its} ${TESTS[kind] ?? kind} ${typed}`;
      return button(`${words} ×`, () => go({ filter: filters.filter((each) => each !== filter) }),
        { className: "chip", ariaLabel: `Remove the filter ${words}` });
    }));
  }

  function showHeadings({ columns, query }, first) {
    const column = (label, key, className = "") => {
      // The earliest `since` is the longest time.
      const [up, down] = key === "since" ? [`-${key}`, key] : [key, `-${key}`];
      const way = { [up]: "ascending", [down]: "descending" }[query.order_by];
      const sort = () => go({ sort: query.order_by === key ? `-${key}` : key });
      return h("th", { scope: "col", className, ariaSort: way ?? null },
        button(label, sort, { className: "plain", name: key }));
    };
    const focused = head.contains(document.activeElement) && document.activeElement.name;
    head.replaceChildren(column("Instance", "stream"), h("th", { scope: "col" }, "State"),
      ...columns.map((each) =>
        column(each, `data.${each}`, isNumber(first?.data[each]) ? "number" : "")),
      column("In state", "since", "number"));
    [...head.querySelectorAll("button")].find((each) => each.name === focused)?.focus();
  }

  async function page(its) {
    const after = its.next;
    const found = await get("list", { ...its.query, limit: PAGE, after });
    if (its !== listing || after !== its.next) return;
    if (after === undefined) {
      rows.replaceChildren();
      showHeadings(its, found.instances[0]);
    }
    const made = found.instances.filter(({ stream }) => !its.rows.has(stream)).map((each) =>
      its.rows.set(each.stream, h("tr", {}, cells(each, its.columns))).get(each.stream));
    rows.append(...made);
    its.next = found.next;
    if (document.activeElement === more) made[0]?.querySelector("a").focus({ preventScroll: true });
    more.hidden = found.next === null;
    table.hidden = its.rows.size === 0;
    fill(count, quiet(table.hidden ? "No instance matches."
      : `${counted(its.rows.size, "instance")}${more.hidden ? "" : " so far"}`));
  }

  // Rows keep their places. Those on the screen are read again, and new ones go at the end.
  async function follow(its) {
    const seen = [...its.rows].filter(([, row]) => {
      const { top, bottom } = row.getBoundingClientRect();
      return bottom > 0 && top < innerHeight;
    }).map(([stream]) => stream).slice(0, PAGE);
    const params = JSON.stringify({ seen });
    const found = await get("list", { machine: name, where: "stream in seen", params });
    steady(() => seen.forEach((stream) => {
      const now = found.instances.find((each) => each.stream === stream);
      fill(its.rows.get(stream), now ? cells(now, its.columns) : h("td", {}, quiet("erased")));
    }));
    if (its.next !== null || its.rows.size >= PAGE) return;
    its.next = "";
    await page(its).catch((error) => {
      its.next = null;
      throw error;
    });
  }

  async function show(asked) {
    const own = ++turn;
    const machine = await get("machine", { name });
    if (own !== turn) return;
    const isNew = listing?.address !== String(asked) || listing.next === undefined;
    steady(() => {
      element.hidden = false;
      if (isNew) showControls(machine, asked);
      fill(counts, byState(machine, asked.get("state")));
      creator.hidden = !form || machine.allowed_first.length === 0;
      if (form) form.update(machine, machine.allowed_first, 0);
    });
    figure.draw(name, null, machine.definition);
    if (!isNew) return follow(listing);
    try {
      const order_by = asked.get("sort") || "stream";
      const query = { machine: name, state: asked.get("state"), order_by };
      Object.assign(query, await condition(machine, asked));
      if (own !== turn) return;
      const used = [order_by.replace(/^-?data\./, ""), ...filters.map((each) => parts(each)[0])];
      const columns = Object.keys(machine.definition.data ?? {})
        .filter((each, at) => at < MOST_COLUMNS || used.includes(each));
      await page(listing = { address: String(asked), query, columns, rows: new Map() });
    } catch (error) {
      if (error.code !== "bad_input") throw error;
      if (own !== turn) return;
      listing = null;
      table.hidden = more.hidden = true;
      fill(count, h("span", { className: "message bad", role: "alert" }, error.message));
    }
  }

  return { element, title: name, show };
}
