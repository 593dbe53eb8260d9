// What the client does when the server fails. The tests with a real server are in tests/client/test_typescript.py.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { type TestContext, test } from "node:test";
import { ReasoningBank, Refused, type Run } from "../src/index.ts";

/** A server that keeps what it takes. Status 0 never answers. */
async function serving(context: TestContext, timeoutMs = 60_000) {
  const state = { status: 200, taken: [] as Run[], warnings: [] as string[] };
  const server = createServer(async (request, response) => {
    const body = (await json(request)) as Run;
    if (state.status === 200) state.taken.push(body);
    if (state.status)
      response.writeHead(state.status).end('{"detail": "No.", "code": "invalid", "prompt": ""}');
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  context.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/api/v1/`;
  const warn = (message: string) => state.warnings.push(message);
  return { state, bank: new ReasoningBank({ url, apiKey: "dummy", timeoutMs, warn }) };
}

for (const status of [0, 429, 503]) {
  test(`with status ${status}, there is no memory and the run waits`, async (context) => {
    const { state, bank } = await serving(context, status ? undefined : 20);
    state.status = status;
    const { prompt, available } = await bank.retrieve("Refund order 7");
    assert.deepEqual([prompt, available], ["", false]);
    assert.equal((await bank.record({ log: "Done." })).state, "queued");
    assert.equal(state.warnings.length, 2);
  });
}

test("an older version of a run never lands on a newer one", async (context) => {
  const { state, bank } = await serving(context);
  state.status = 503;
  await bank.record({ external_id: "a", log: "one turn" });
  state.status = 200;
  await bank.record({ external_id: "a", log: "two turns" });
  assert.deepEqual(
    state.taken.map(({ log }) => log),
    ["one turn", "two turns"],
  );
  assert.equal(await bank.flush(), 0);
});

test("a refusal is thrown with the server's code", async (context) => {
  const { state, bank } = await serving(context);
  state.status = 422;
  await assert.rejects(bank.record({}), { name: "Refused", message: "No.", code: "invalid", status: 422 });
});

test("a missing key or a bad address is refused at once", () => {
  assert.throws(() => new ReasoningBank({ apiKey: "" }), Refused);
  assert.throws(() => new ReasoningBank({ url: "localhost:8000", apiKey: "dummy" }), /url must be/);
});

test("a crash is a failure, and an outage is aborted", async (context) => {
  const { state, bank } = await serving(context);
  const outage = new Error("Retries failed", { cause: { statusCode: 529 } });
  for (const error of [new TypeError("No such order"), outage]) {
    await assert.rejects(
      bank.runTask("Refund order 7", () => Promise.reject(error)),
      error,
    );
  }
  const endings = state.taken.filter(({ log }) => log).map(({ outcome, aborted }) => outcome ?? aborted);
  assert.deepEqual(endings, ["failure", true]);
});

test("an image's bytes are not sent", async (context) => {
  const { state, bank } = await serving(context);
  await bank.record({
    messages: [{ role: "user", content: [{ type: "image", image: Buffer.alloc(9999) }] }],
  });
  assert.ok(JSON.stringify(state.taken).length < 200);
});

test("a server's error does not empty the queue", async (context) => {
  const { state, bank } = await serving(context);
  state.status = 500;
  await bank.record({ log: "Done." });
  assert.equal(await bank.flush(), 1);
});
