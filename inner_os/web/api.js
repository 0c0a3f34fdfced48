// Calls to the server. The token stays in this tab, and goes nowhere but into a header.

const TOKEN = "inner-os token";
const PATIENCE_MILLISECONDS = 60000;

export const session = {
  get token() {
    return sessionStorage.getItem(TOKEN);
  },
  signIn: (token) => sessionStorage.setItem(TOKEN, token),
  signOut: () => sessionStorage.removeItem(TOKEN),
  caller: null,
  may(role) {
    const roles = ["read", "propose", "submit", "approve"];
    return roles.indexOf(this.caller.role) >= roles.indexOf(role);
  },
};

// A decimal, a date or a time. JSON has them as text, and the server says which they are.
export class Typed {
  constructor(kind, text) {
    Object.assign(this, { kind, text });
  }

  toString() {
    return this.text;
  }
}

// A whole number past 2^53 would be shown rounded, and approved as something else.
export const parse = (text) => JSON.parse(text, (_, value, context) => {
  const rounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return rounded && context ? new Typed("decimal", context.source) : value;
});

export function query(fields) {
  return new URLSearchParams(Object.entries(fields).flatMap(([name, value]) =>
    [value ?? []].flat().map((each) => [name, each])));
}

// An error is `uncertain` unless it shows that the request stored nothing.
async function call(path, { headers, token = session.token, ...options }) {
  let response, answer;
  try {
    response = await fetch(`api/${path}`, {
      ...options,
      headers: { ...headers, Authorization: `Bearer ${token}`, Prefer: "types" },
      signal: AbortSignal.timeout(PATIENCE_MILLISECONDS),
    });
    answer = parse(await response.text());
  } catch {
    response = response?.ok ? null : response;
  }
  if (!(answer?.error?.code || answer?.outcome || (answer && response.ok))) {
    const why = response ? `answered ${response.status}` : "cannot be reached";
    throw Object.assign(new Error(`the server ${why}`), { uncertain: true });
  }
  if (answer.error) {
    const { code, message } = answer.error;
    if (code === "unauthorized" && token && token === session.token) {
      dispatchEvent(new CustomEvent("unauthorized", { detail: message }));
    }
    const uncertain = response.status >= 500 && code !== "busy";
    throw Object.assign(new Error(message), { code, uncertain });
  }
  for (const [kind, ...keys] of answer.types ?? []) {
    const last = keys.pop();
    const holder = keys.reduce((part, key) => part[key], answer);
    holder[last] = new Typed(kind, holder[last]);
  }
  return answer;
}

export function get(path, fields = {}, token = undefined) {
  return call(`${path}?${query(fields)}`, { token });
}

export function post(path, body, headers = {}) {
  return call(path, {
    method: "POST",
    headers: { ...headers, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
}

export function unlessMissing(error) {
  if (error.code !== "not_found") throw error;
  return null;
}

// Reads until there is an answer, through an outage or a new sign-in.
export async function insist(read) {
  for (let wait = 500; ; wait = Math.min(2 * wait, 4000)) {
    await new Promise((resume) => setTimeout(resume, wait));
    try {
      if (session.token) return await read();
    } catch (error) {
      if (!error.uncertain && !["unauthorized", "busy"].includes(error.code)) throw error;
    }
  }
}
