//! The scene's parts as a finding cites them.

use alloy_primitives::Uint;
use txguard_trace::{Change, FrameId, Names, Net};

use super::{AccountId, AssetId, Call, Move, Position, SENDER, SUPPLY, Scene};

impl Scene<'_> {
    /// An account's address, shortened. A finding lists the whole one beside its message.
    pub(crate) fn name(&self, account: AccountId) -> String {
        match account {
            SENDER => "the sender".into(),
            SUPPLY => "address zero".into(),
            _ => format!("{:#}", self[account].address.0),
        }
    }

    pub(crate) fn function_name(&self, call: &Call<'_>) -> String {
        let Some(selector) = call.frame.selector() else { return "its fallback".into() };
        let names = Names::default();
        names
            .function(selector)
            .and_then(|name| name.split_once('('))
            .map_or(selector.to_string(), |(name, _)| format!("{name}()"))
    }

    pub(crate) fn amount(&self, asset: AssetId, amount: f64) -> String {
        self.prices.describe(self.trace.tx().chain_id, self[asset].asset, amount)
    }

    pub(crate) fn frame_of(&self, moved: &Move) -> FrameId {
        self[moved.call].frame.id()
    }

    /// The exact net change of a position.
    pub(crate) fn change(&self, position: &Position) -> Change {
        let sum = |end: fn(&Move) -> AccountId| -> Net {
            self.moves
                .iter()
                .filter(|moved| moved.asset == position.asset && end(moved) == position.account)
                .map(Move::exact)
                .sum()
        };
        let amount = sum(|moved| moved.to) - sum(|moved| moved.from);
        Change {
            account: self[position.account].address,
            asset: self[position.asset].asset,
            amount,
        }
    }

    /// The frames of the first few moves of a position.
    pub(crate) fn frames_of(&self, position: &Position) -> impl Iterator<Item = FrameId> {
        let touches = |moved: &&Move| {
            moved.asset == position.asset && [moved.from, moved.to].contains(&position.account)
        };
        self.moves.iter().filter(touches).take(6).map(|moved| self.frame_of(moved))
    }
}

impl Move {
    fn exact(&self) -> Net {
        Net::from_raw(Uint::from(self.transfer.amount))
    }

    /// The move as its payee's gain.
    pub(crate) fn gain(&self) -> Change {
        Change { account: self.transfer.to, asset: self.transfer.asset, amount: self.exact() }
    }
}
