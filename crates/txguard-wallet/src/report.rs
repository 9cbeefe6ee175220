use std::borrow::Cow;

use serde::Serialize;
use txguard_detect::{Finding, Verdict};
use txguard_evm::Need;
use txguard_trace::{Address, Allowance, B256, Change};

/// The result for one request. Its JSON is what `txguard check --json` prints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// The EIP-712 hash that would be signed, or a raw transaction's hash.
    pub hash: Option<B256>,
    /// The worst that was found. It is never benign if the request could not be read or simulated.
    pub verdict: Verdict,
    /// In `[0, 1]`.
    pub score: f64,
    /// How many frames were simulated.
    pub frames: usize,
    /// What the signer should know, the worst first. A benign request can have some, such as an
    /// unlimited approval.
    pub findings: Vec<Finding>,
    /// The signer's net changes, gas aside.
    pub assets: Vec<AssetChange>,
    /// The allowances that the signer grants.
    pub approvals: Vec<Grant>,
    /// The side checks that could not be made.
    pub missing: Vec<Cow<'static, str>>,
    /// Why it is unchecked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The state that the simulation or a side check lacked.
    #[serde(skip)]
    pub needs: Vec<Need>,
}

/// A change in the signer's assets.
#[derive(Clone, Debug, Serialize)]
pub struct AssetChange {
    /// Whose, in what, and by how much.
    #[serde(flatten)]
    pub change: Change,
    /// What the token calls itself, which proves nothing unless it is `listed`. Escape it.
    pub symbol: Option<String>,
    /// The digits after the point.
    pub decimals: Option<u8>,
    /// Whether the asset is in the price table, and so is what its symbol says.
    pub listed: bool,
}

/// An allowance that the signer grants, or revokes.
#[derive(Clone, Debug, Serialize)]
pub struct Grant {
    /// The token.
    pub token: Address,
    /// Who may take it.
    pub spender: Address,
    /// How much.
    pub allowance: Allowance,
    /// What the token calls itself. Escape it.
    pub symbol: Option<String>,
    /// The digits after the point.
    pub decimals: Option<u8>,
}

impl Check {
    /// The result for a request that could not be looked at.
    pub fn unreadable(error: impl std::fmt::Display) -> Self {
        let (hash, score, frames, findings, assets, approvals, missing, needs) = Default::default();
        Self {
            hash,
            verdict: Verdict::Unchecked,
            score,
            frames,
            findings,
            assets,
            approvals,
            missing,
            error: Some(error.to_string()),
            needs,
        }
    }
}
