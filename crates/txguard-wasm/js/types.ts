/** Hex digits after `0x`. */
export type Hex = `0x${string}`;

/** From best to worst. What could not be checked is never `benign`. */
export type Verdict = "benign" | "unchecked" | "suspicious" | "malicious";

export type Asset =
  | { standard: "native" }
  | { standard: "erc20"; token: Hex }
  | { standard: "erc721" | "erc1155"; token: Hex; id: Hex };

/** An account's net gain or loss. */
export interface Change {
  account: Hex;
  asset: Asset;
  /** Signed decimal digits, in the asset's smallest unit. */
  amount: string;
}

export interface Finding {
  kind: string;
  detector: string;
  /** It may quote the chain, such as a revert reason: show it as text. */
  message: string;
  frames: number[];
  accounts: Hex[];
  amounts: Change[];
}

/** The result for a mined transaction. */
export interface Report {
  hash: Hex | null;
  id?: string;
  verdict: Verdict;
  /** From 0 to 1. */
  score: number;
  frames: number;
  findings: Finding[];
  assets: Change[];
  /** What could not be checked. */
  missing: string[];
  error?: string;
}

/** What a token says of itself, which proves nothing. Show it as text. */
export interface TokenInfo {
  symbol: string | null;
  decimals: number | null;
}

export interface Grant extends TokenInfo {
  token: Hex;
  spender: Hex;
  allowance: { amount: Hex } | { item: Hex } | { all: boolean };
}

/** The result for a signing request. */
export interface Check extends Omit<Report, "id"> {
  /** The signer's changes. A `listed` asset is what its symbol says. */
  assets: (Change & TokenInfo & { listed: boolean })[];
  approvals: Grant[];
}

/** A transfer in an account's history. */
export interface Entry {
  /** Who sent the transaction, which unlike `from` cannot be forged. */
  sender: Hex;
  from: Hex;
  to: Hex;
  /** None for the chain's coin. */
  token?: Hex | null;
  amount: string | bigint;
}

/** An EIP-1193 request. */
export interface Request {
  readonly method: string;
  readonly params?: readonly unknown[] | object;
}

/** An EIP-1193 provider. */
export interface Provider {
  request(request: Request): Promise<unknown>;
}

export interface ScanOptions {
  /** The chain of transactions that do not name theirs. */
  chainId?: number | bigint;
  /** The keys of txguard's configuration file, such as `thresholds` and `limits`. */
  config?: Record<string, unknown>;
}

export interface CheckOptions {
  /** The signer's past transfers, oldest first, for finding look-alike recipients. */
  history?: readonly Entry[];
  /** Show the node the transaction, which saves most round trips. */
  reveal?: boolean;
  /** The most JSON-RPC calls; 200 by default. */
  maxCalls?: number;
  /** The longest wait for the provider, in all; 5,000 by default. */
  timeoutMs?: number;
}
