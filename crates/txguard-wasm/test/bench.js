// The package's side of benches/src/wasm.rs: reads jobs, and prints each one's best time in seconds.
import { readFileSync } from "node:fs";
import { json } from "node:stream/consumers";

import { check, init, scan } from "txguard";

await init(readFileSync(new URL(import.meta.resolve("txguard/wasm"))));
const { files, checks } = await json(process.stdin);

async function best(job) {
  let least = Infinity;
  for (let round = 0; round < 5; round++) {
    const start = performance.now();
    await job();
    least = Math.min(least, performance.now() - start);
  }
  return least / 1000;
}

async function checkAll() {
  for (const [request, replies] of checks) {
    let next = 0;
    await check(request, { request: async () => JSON.parse(replies[next++]) });
  }
}

const times = [];
for (const bytes of files.map((text) => Buffer.from(text))) times.push(await best(() => scan(bytes)));
console.log(JSON.stringify([...times, await best(checkAll)]));
