import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

/** A path within the repository. */
export const path = (name) => fileURLToPath(new URL(`../../../${name}`, import.meta.url));

/** The Chromium on the search path. */
export function launch() {
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-quic"] });
}
