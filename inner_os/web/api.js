// Calls to the server. The token stays in this tab, and goes nowhere but into a header.

const TOKEN = "inner-os token";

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

export function query(fields) {
  return new URLSearchParams(Object.entries(fields).filter(([, value]) => value != null));
}

// A whole number past 2^53 would be shown rounded, and approved as something else.
function exactly(_, value, context) {
  const rounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return rounded && context ? JSON.rawJSON(context.source) : value;
}

async function call(path, { headers, ...options }) {
  const authorized = { ...headers, Authorization: `Bearer ${session.token}` };
  const response = await fetch(`api/${path}`, { ...options, headers: authorized }).catch(() => {
    throw new Error("the server cannot be reached");
  });
  if (response.headers.get("Content-Type") !== "application/json") {
    throw new Error(`the server answered ${response.status}`);
  }
  const document = JSON.parse(await response.text(), exactly);
  if (document.error) throw Object.assign(new Error(document.error.message), document.error);
  return document;
}

export function get(path, fields = {}) {
  return call(`${path}?${query(fields)}`, {});
}

export function post(path, body, headers = {}) {
  return call(path, {
    method: "POST",
    headers: { ...headers, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
}
