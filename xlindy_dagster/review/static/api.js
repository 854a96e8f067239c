// Calls to the review/*_calls.py modules. An error has the name of its class there.

export async function post(name, body = {}) {
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api/${name}`, request).catch(() => {
    throw new Error("The review server does not answer. Start `xlindy review` again; your edits stay in this tab.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  const error = new Error(answer.error ?? "The server met a fault. The terminal of `xlindy review` has the cause.");
  throw Object.assign(error, { name: answer.name ?? error.name });
}

export const call = async (name, body) => (await post(name, body)).json();
