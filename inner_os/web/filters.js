// The search and the filters in a list's address, as the `where` and `params` of a query.
// What was typed only ever goes into `params`.

import { get, Typed } from "./api.js";

export const TESTS = {
  is: "is", not: "is not", over: "is over", least: "is at least", under: "is under",
  most: "is at most", has: "contains", empty: "is empty",
};
const SIGNS = { is: "==", not: "!=", over: ">", least: ">=", under: "<", most: "<=" };
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)$/;
const DAY = /^\d{4}-\d\d-\d\d$/;
// The `where` of a search has a part for each.
const MOST_SEARCHED = 12;

// A filter is written FIELD:TEST:VALUE.
export const parts = (filter) => /^([^:]*):?([^:]*):?(.*)$/s.exec(filter).slice(1);

const invalid = (message) => Object.assign(new Error(message), { code: "bad_input" });

// A definition gives a field no type, so this goes by a value that it has.
async function kindOf(machine, field) {
  const where = `bool(data.${field})`;
  const { instances } = await get("list", { machine: machine.name, where, limit: 1 });
  const sample = instances[0]?.data[field] ?? machine.definition.data[field];
  return sample instanceof Typed ? sample.kind : typeof sample;
}

// The field's side of a comparison, the value's side, and the parameter.
function operands(kind, field, name, typed) {
  const demand = (holds, what) => {
    if (!holds) throw invalid(`${field} needs ${what}, not "${typed}"`);
  };
  const its = `data.${field}`;
  if (kind === "decimal" || kind === "number") {
    demand(NUMBER.test(typed), "a number such as 12.50");
    return [its, `decimal(${name})`, typed];
  }
  if (kind === "boolean") {
    demand(/^(true|false|yes|no)$/i.test(typed), "true or false");
    return [its, name, /^[ty]/i.test(typed)];
  }
  if (kind === "date") {
    demand(DAY.test(typed), "a date such as 2026-01-31");
    return [its, `date(${name})`, typed];
  }
  if (kind === "datetime") {
    const moment = new Date(DAY.test(typed) ? `${typed}T00:00` : typed.replace(" ", "T"));
    demand(/^\d{4}-/.test(typed) && !Number.isNaN(+moment), "a time such as 2026-01-31 09:30");
    return [its, `datetime(${name})`, moment.toISOString()];
  }
  return [its, name, typed];
}

export async function condition(machine, asked) {
  const data = machine.definition.data ?? {};
  const [tests, params] = [[], {}];
  const sought = asked.get("q")?.trim().toLowerCase();
  if (sought) {
    const prefix = `${machine.name.toLowerCase()}/`;
    params.sought = sought.startsWith(prefix) ? sought.slice(prefix.length) : sought;
    // `str` fails on a list, and with it the rest of the condition. A null may have become one.
    const plain = Object.keys(data).filter((field) => typeof data[field] !== "object");
    const unset = Object.keys(data).filter((field) => data[field] === null);
    const within = [...plain, ...unset].slice(0, MOST_SEARCHED).map((field) =>
      `(data.${field} != null and sought in str(data.${field}).lower())`);
    tests.push(`(${["sought in id.lower()", ...within].join(" or ")})`);
  }
  if (asked.get("hours")) {
    params.waited = Number(asked.get("hours"));
    tests.push("since < now - hours(waited)");
  }
  for (const [at, filter] of asked.getAll("filter").entries()) {
    const [[field, test, typed], name] = [parts(filter), `value${at}`];
    if (!Object.hasOwn(data, field) || !Object.hasOwn(TESTS, test)) {
      throw invalid(`"${filter}" is not a filter on ${machine.name}`);
    }
    const kind = test !== "empty" && (await kindOf(machine, field));
    if (test === "empty") tests.push(`(data.${field} == null or len(data.${field}) == 0)`);
    else if (test === "has") {
      params[name] = kind === "object" ? typed : typed.toLowerCase();
      const whole = kind === "object" ? `data.${field}` : `str(data.${field}).lower()`;
      tests.push(`${name} in ${whole}`);
    } else {
      const [its, given, value] = operands(kind, field, name, typed);
      params[name] = value;
      tests.push(`${its} ${SIGNS[test]} ${given}`);
    }
  }
  return { where: tests.join(" and ") || null, params: JSON.stringify(params) };
}
