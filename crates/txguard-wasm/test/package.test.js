// The package beside the native binary. It needs target/debug/txguard, anvil and chromium.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";

import { check, init, poisoned, scan } from "txguard";

import { launch, path } from "./support.js";

const wasm = readFileSync(new URL(import.meta.resolve("txguard/wasm")));
await init(wasm);

const processor = process.arch.replace("x64", "amd64");
const anvil = spawn(
  path(`examples/node_modules/@foundry-rs/anvil-${process.platform}-${processor}/bin/anvil`),
  ["--host", "127.0.0.1", "--port", "0"],
);
after(() => anvil.kill());
const url = await new Promise((resolve) =>
  createInterface(anvil.stdout).on("line", (line) => {
    if (line.startsWith("Listening on ")) resolve(`http://${line.slice(13)}`);
  }),
);

const provider = {
  async request(call) {
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, params: [], ...call });
    const headers = { "content-type": "application/json" };
    const { result, error } = await (await fetch(url, { method: "POST", headers, body })).json();
    if (error) throw new Error(error.message);
    return result;
  },
};

const native = (input, ...args) =>
  new Promise((resolve) => {
    const options = { env: { NO_PROXY: "*" } };
    const done = (_, out) => resolve(JSON.parse(out));
    execFile(path("target/debug/txguard"), [...args, "-", "--json"], options, done).stdin.end(input);
  });

// The last digits of a score depend on the platform's logarithm.
const rounded = (report) => ({ ...report, score: report.score.toFixed(9) });

const [user, friend] = await provider.request({ method: "eth_accounts" });
const word = (value) => BigInt(value).toString(16).padStart(64, "0");
const send = (call) => ({ method: "eth_sendTransaction", params: [{ from: user, ...call }] });
const { bytecode } = JSON.parse(
  readFileSync(path("examples/node_modules/@uniswap/v2-core/build/ERC20.json")),
);
const hash = await provider.request(send({ data: `0x${bytecode}${word(1000)}` }));
await provider.request({ method: "evm_mine" });
const { contractAddress: token } = await provider.request({
  method: "eth_getTransactionReceipt",
  params: [hash],
});

const payment = send({ to: friend, value: "0xffff" });
const requests = [
  ["benign", payment],
  ["benign", send({ to: token, data: `0xa9059cbb${word(friend)}${word(5)}` })],
  ["malicious", send({ to: token, data: `0x095ea7b3${word(friend)}${"f".repeat(64)}` })],
  ["suspicious", { method: "eth_sign", params: [user, `0x${word(7)}`] }],
  ["unchecked", { method: "eth_signSomethingNew", params: [] }],
];
const traces = readdirSync(path("examples/traces"), { recursive: true })
  .filter((name) => name.endsWith(".json"))
  .map((name) => readFileSync(path(`examples/traces/${name}`), "utf8"));
const call = '{"type":"CALL","calls":[';
traces.push(`${call.repeat(1024)}{"type":"CALL"}${"]}".repeat(1024)}`);

async function agreesWithNative(scanText, checkRequest) {
  assert.ok(traces.length > 10);
  for (const trace of traces) {
    assert.deepEqual((await scanText(trace)).map(rounded), [rounded(await native(trace, "scan"))]);
  }
  for (const [verdict, request] of requests) {
    const result = await checkRequest(request);
    assert.equal(result.verdict, verdict);
    assert.deepEqual(result, await native(JSON.stringify(request), "check", "--rpc", url));
  }
}

test("Node gives the native results", () =>
  agreesWithNative(scan, (request) => check(request, provider)));

test("the example page does too, in Chromium, under its content security policy", async (t) => {
  const types = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };
  const server = createServer(({ url }, response) => {
    const type = types[extname(url)];
    response.writeHead(type ? 200 : 404, { "content-type": type ?? "text/plain" });
    response.end(type && readFileSync(join(path("crates/txguard-wasm"), url)));
  }).listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  const browser = await launch();
  t.after(() => browser.close());

  const page = await browser.newPage();
  await page.exposeFunction("ask", provider.request);
  await page.addInitScript(() => (window.ethereum = { request: (call) => window.ask(call) }));
  await page.goto(`http://127.0.0.1:${server.address().port}/example/index.html`);
  const press = async (button, text) => {
    await page.fill("#input", text);
    await page.click(button);
    return JSON.parse(await page.locator("#result:not(:empty)").textContent());
  };
  await agreesWithNative(
    (trace) => press("#scan", trace),
    (request) => press("#check", JSON.stringify(request)),
  );
});

test("what cannot be checked is unchecked", async () => {
  const fail = () => assert.fail("offline");
  for (const request of [() => new Promise(() => {}), fail, async () => fail(), async () => "?"]) {
    assert.equal((await check(payment, { request }, { timeoutMs: 50 })).verdict, "unchecked");
  }
  const stalls = (call) =>
    call.method === "eth_getCode" ? new Promise(() => {}) : provider.request(call);
  assert.equal((await check(payment, { request: stalls }, { timeoutMs: 500 })).verdict, "unchecked");
  for (const request of [undefined, "text", { params: [] }]) {
    assert.equal((await check(request, provider)).verdict, "unchecked");
  }
  assert.equal(scan('{"type": "CALL", "calls": [')[0].verdict, "unchecked");
});

test("bad settings throw, and leave the package usable", async () => {
  assert.throws(() => scan(traces[0], { config: { detectors: ["psychic"] } }), /psychic/);
  await assert.rejects(check(payment, provider, { histroy: [] }), /histroy/);
  assert.deepEqual(scan(JSON.parse(traces[0])), scan(Buffer.from(traces[0])));
});

test("poison in a history is hidden, and its look-alike is not trusted", async () => {
  const real = "0xa7b4222222222222222222222222222222220570";
  const fake = "0xa7bf111111111111111111111111111111110570";
  const history = [
    { sender: user, from: user, to: real, amount: 10n ** 18n },
    { sender: friend, from: user, to: fake, token, amount: 0n },
  ];
  assert.deepEqual(poisoned(user, history, 1), [false, true]);
  const { findings } = await check(send({ to: fake, value: 1n }), provider, { history });
  assert.equal(findings[0].kind, "address-poisoning");
});

test("it is under 1.5 MB gzipped", (t) => {
  const { length } = gzipSync(wasm);
  t.diagnostic(`${length} bytes`);
  assert.ok(length < 1_450_000);
});
