//! The assets that a transaction moved.

mod calls;
mod events;
mod wrapped;

use std::fmt;

use alloy_primitives::{Address, Sign, Signed, U256, Uint};
use foldhash::HashMap;
use serde::Serialize;

pub(crate) use self::{
    calls::{called_transfer, is_token_read},
    events::transfer_parties,
};
use crate::{CallKind, Frame, FrameId, LogId, Trace};

/// Something that can be owned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(tag = "standard", rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Asset {
    /// The chain's own coin.
    Native,
    Erc20 {
        token: Address,
    },
    Erc721 {
        token: Address,
        id: U256,
    },
    Erc1155 {
        token: Address,
        id: U256,
    },
}

impl Asset {
    /// Whether it is a coin or an ERC-20 token, and not an item of a collection.
    pub fn is_fungible(self) -> bool {
        matches!(self, Self::Native | Self::Erc20 { .. })
    }

    /// The contract that keeps its balances.
    pub fn token(self) -> Option<Address> {
        match self {
            Self::Native => None,
            Self::Erc20 { token } | Self::Erc721 { token, .. } | Self::Erc1155 { token, .. } => {
                Some(token)
            }
        }
    }
}

impl fmt::Display for Asset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Native => f.write_str("native coin"),
            Self::Erc20 { token } => write!(f, "token {token:#x}"),
            Self::Erc721 { token, id } | Self::Erc1155 { token, id } => {
                write!(f, "token {token:#x} #{id}")
            }
        }
    }
}

/// One movement of an asset. A token may log anything, so its fields are claims.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Transfer {
    /// What moved.
    pub asset: Asset,
    /// Zero for a mint, and for a sender that the source omits.
    pub from: Address,
    /// Zero for a burn.
    pub to: Address,
    /// In the asset's smallest unit.
    pub amount: U256,
    /// The frame that moved it, inferred for a log from a receipt.
    pub frame: Option<FrameId>,
    /// The log that tells of it. Native transfers, and those recovered from calls, have none.
    pub log: Option<LogId>,
}

/// One change to what a spender may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Approval {
    /// The token's contract.
    pub token: Address,
    /// Whose assets may be taken.
    pub owner: Address,
    /// Who may take them.
    pub spender: Address,
    /// How much.
    pub allowance: Allowance,
    /// The frame that granted it, inferred for a log from a receipt.
    pub frame: Option<FrameId>,
}

/// What an [`Approval`] grants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Allowance {
    /// Up to this much of an ERC-20 token.
    Amount(U256),
    /// The ERC-721 token with this id.
    Item(U256),
    /// The whole collection, or with `false` nothing.
    All(bool),
}

impl Allowance {
    /// Whether it has no bound in practice: a whole collection, more than any supply, or the
    /// 96-bit maximum that some tokens take for no limit.
    pub fn is_unlimited(self) -> bool {
        match self {
            Self::Amount(amount) => amount.bit_len() > 127 || amount == U256::MAX >> 160,
            Self::Item(_) => false,
            Self::All(granted) => granted,
        }
    }
}

/// A signed sum of amounts. Its 320 bits cannot overflow on any number of 256-bit transfers that
/// fits in memory.
pub type Net = Signed<320, 5>;

/// An account's net change in one asset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    /// Whose balance changed. Address zero stands for the supply, with the opposite sign.
    pub account: Address,
    /// In what.
    pub asset: Asset,
    /// By how much; in JSON, a decimal string.
    pub amount: Net,
}

/// The transfers and approvals of one transaction, in execution order. Gas fees are left out,
/// and reverted frames move nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flows {
    transfers: Vec<Transfer>,
    approvals: Vec<Approval>,
    recovered: bool,
}

impl Flows {
    /// Reads the flows from the trace's values and logs. Where it records no logs, token flows
    /// are recovered from successful calls.
    pub fn of(trace: &Trace) -> Self {
        let mut flows = Self::default();
        for system in &trace.tx.system_transfers {
            flows.push(Asset::Native, system.from, system.to, system.amount, None, None);
        }
        let mut live = trace.frames().filter(|frame| !frame.reverted()).peekable();
        if !trace.coverage.logs {
            for frame in live {
                flows.add_value(frame);
                calls::add(&mut flows, frame);
            }
            flows.recovered = trace.coverage.calls;
            return flows;
        }
        for (log, emitter) in trace.logs().zip(trace.emitters()) {
            let entered = if log.frame().is_some() {
                log.data.after
            } else {
                emitter.map_or(0, |id| id.0 + 1)
            };
            while let Some(frame) = live.next_if(|frame| frame.id().0 < entered) {
                flows.add_value(frame);
            }
            events::add(&mut flows, log, emitter.and_then(|id| trace.frame(id)));
        }
        live.for_each(|frame| flows.add_value(frame));
        flows
    }

    /// Every transfer, those of nothing included: they are how addresses get poisoned.
    pub fn transfers(&self) -> &[Transfer] {
        &self.transfers
    }

    /// Every approval.
    pub fn approvals(&self) -> &[Approval] {
        &self.approvals
    }

    /// Whether token flows come from calls, for want of logs. Those miss mints, burns and fees.
    pub fn recovered(&self) -> bool {
        self.recovered
    }

    /// The net changes that are not zero, in order of first appearance. For each asset they sum
    /// to zero.
    pub fn changes(&self) -> Vec<Change> {
        let mut changes = Vec::<Change>::with_capacity(2 * self.transfers.len().min(16));
        // Most transactions have a handful, for which a search beats hashing.
        let mut places = HashMap::default();
        let few = self.transfers.len() <= 8;
        for &Transfer { asset, from, to, amount, .. } in &self.transfers {
            for (account, sign) in [(from, Sign::Negative), (to, Sign::Positive)] {
                let amount = Net::overflowing_from_sign_and_abs(sign, Uint::from(amount)).0;
                let place = if few {
                    changes
                        .iter()
                        .position(|c| c.account == account && c.asset == asset)
                        .unwrap_or(changes.len())
                } else {
                    *places.entry((account, asset)).or_insert(changes.len())
                };
                match changes.get_mut(place) {
                    Some(change) => change.amount = change.amount.wrapping_add(amount),
                    None => changes.push(Change { account, asset, amount }),
                }
            }
        }
        changes.retain(|change| !change.amount.is_zero());
        changes
    }

    fn add_value(&mut self, frame: Frame<'_>) {
        // CALLCODE sends value to the caller itself, and so does a self-destruct to itself.
        let moves = frame.kind() != CallKind::CallCode
            && !frame.value().is_zero()
            && frame.from() != frame.to();
        if moves {
            let [from, to] = [frame.from(), frame.to()].map(Option::unwrap_or_default);
            self.push(Asset::Native, from, to, frame.value(), Some(frame.id()), None);
        }
    }

    fn push(
        &mut self,
        asset: Asset,
        from: Address,
        to: Address,
        amount: U256,
        frame: Option<FrameId>,
        log: Option<LogId>,
    ) {
        self.transfers.push(Transfer { asset, from, to, amount, frame, log });
    }
}
