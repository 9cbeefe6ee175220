// The page of `txguard explain --html`, in Chromium. It needs target/debug/txguard.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { launch, path } from "./support.js";

const folder = mkdtempSync(join(tmpdir(), "txguard-"));
const browser = await launch();
after(() => browser.close().finally(() => rmSync(folder, { recursive: true })));

/** Opens a record's page, and notes all else that the page asks for or shows. */
async function open(record) {
  const file = join(folder, "page.html");
  const options = { input: JSON.stringify(record), stdio: ["pipe", "ignore", "inherit"] };
  execFileSync(path("target/debug/txguard"), ["explain", "-", "--html", file], options);
  const page = await browser.newPage({ viewport: { width: 1000, height: 500 } });
  const stray = [];
  page.on("request", (request) => request.isNavigationRequest() || stray.push(request.url()));
  page.on("console", (message) => stray.push(message.text()));
  await page.goto(pathToFileURL(file).href);
  return { page, stray };
}

const sample = () => JSON.parse(readFileSync(path("examples/traces/attacks/price-manipulation.json")));

const large = sample();
large.trace.calls = Array(400).fill(large.trace.calls).flat();

for (const [size, record] of [["small", sample()], ["very large", large]]) {
  test(`a ${size} attack's findings lead to their frames`, async () => {
    const { page, stray } = await open(record);
    assert.equal(await page.textContent(".verdict"), "malicious");
    const broken = await page.$$eval("a", (links) =>
      links.map((link) => link.getAttribute("href")).filter((href) => !document.querySelector(href)),
    );
    assert.deepEqual(broken, []);

    const link = page.locator("#finding1 a").last();
    const frame = await link.textContent();
    await link.click();
    assert.equal(await page.textContent(":target span"), frame);
    const { y } = await page.locator(":target").boundingBox();
    assert.ok(y > -1 && y < 500, `the frame is at ${y}`);

    const picture = await page.locator("svg").boundingBox();
    assert.ok(picture.height > 50 && picture.width <= 1000);
    assert.ok((await page.locator(".calls > div").count()) < 3000);
    assert.deepEqual(stray, []);
  });
}

test("markup from the chain stays text", async () => {
  const markup = '</title><img src="x"><script>console.log(1)</script>';
  const word = (number) => number.toString(16).padStart(64, "0");
  const output = `0x08c379a0${word(32)}${word(markup.length)}${Buffer.from(markup).toString("hex")}`;
  const { page, stray } = await open({ id: markup, trace: { type: "CALL", error: "execution reverted", output } });
  assert.equal(await page.textContent("h1"), markup);
  assert.ok((await page.textContent(".calls")).includes("<script>console.log(1)</script>"));
  assert.deepEqual([await page.locator("img, script").count(), stray], [0, []]);
});
