import instantiate, { poisoned as poisonedJson, Scanner, Session } from "../pkg/txguard_wasm.js";
import type * as T from "./types.js";

export type * from "./types.js";

/** JSON, with big integers as the hex quantities that nodes use. */
function json(value: unknown): string {
  return JSON.stringify(value ?? null, (_, item: unknown) =>
    typeof item === "bigint" ? `0x${item.toString(16)}` : item,
  );
}

/** Loads `txguard/wasm`, which you fetch or read yourself. Await this before the other calls. */
export async function init(
  wasm: BufferSource | WebAssembly.Module | Response | Promise<Response>,
): Promise<void> {
  await instantiate({ module_or_path: wasm });
}

/** The scanner of the latest configuration, which is seldom another. */
let latest: { config: string; scanner: Scanner } | undefined;

/** A report for each transaction in a node's reply or in JSON Lines, as text, bytes or parsed. */
export function scan(input: string | Uint8Array | object, options: T.ScanOptions = {}): T.Report[] {
  const config = json(options.config ?? {});
  if (latest?.config !== config) {
    const scanner = new Scanner(config);
    latest?.scanner.free();
    latest = { config, scanner };
  }
  const bytes =
    input instanceof Uint8Array
      ? input
      : new TextEncoder().encode(typeof input === "string" ? input : json(input));
  const chainId = options.chainId === undefined ? undefined : BigInt(options.chainId);
  return JSON.parse(latest.scanner.scan(bytes, chainId)) as T.Report[];
}

/**
 * Will this request harm its signer? It is simulated here, and `provider` is asked only for state.
 * What could not be checked, because of the request, the node or the time, is not `benign`.
 */
export async function check(
  request: T.Request,
  provider: T.Provider,
  { timeoutMs = 5000, ...options }: T.CheckOptions = {},
): Promise<T.Check> {
  const session = new Session(json(request), json(options));
  let timer: ReturnType<typeof setTimeout> | undefined;
  const timeUp = new Promise<[]>((resolve) => (timer = setTimeout(resolve, timeoutMs, [])));
  const ask = async (call: T.Request): Promise<unknown> => provider.request(call);
  for (let calls; (calls = JSON.parse(session.calls()) as T.Request[]).length > 0; ) {
    const results = Promise.all(calls.map((call) => ask(call).catch(() => null)));
    session.answer(json(await Promise.race([timeUp, results])));
  }
  clearTimeout(timer);
  return JSON.parse(session.finish()) as T.Check;
}

/** For each entry of an account's history, oldest first, whether a wallet should hide it. */
export function poisoned(
  account: T.Hex,
  history: readonly T.Entry[],
  chainId: number | bigint,
): boolean[] {
  return JSON.parse(poisonedJson(account, json(history), BigInt(chainId))) as boolean[];
}
