#![doc = include_str!("../README.md")]

mod dot;
mod html;
mod outline;
mod picture;
mod routes;
mod table;
mod text;

use foldhash::HashSet;
use txguard_detect::{Prices, Report};
use txguard_trace::{Address, Change, Frame, Names, Trace, text::printable};

pub use crate::table::{TABLE_HEADER, table_row};

/// A transaction with its report. `Display` gives the text for a terminal.
#[derive(Debug)]
pub struct Explanation<'a> {
    trace: &'a Trace,
    report: &'a Report,
    names: &'a Names,
    prices: &'a Prices,
    created: HashSet<Address>,
}

/// More changes than this are an airdrop's, and nobody reads them.
const MOST_CHANGES: usize = 40;

impl<'a> Explanation<'a> {
    /// Explains `report`, which must be of `trace`.
    pub fn new(trace: &'a Trace, report: &'a Report, names: &'a Names, prices: &'a Prices) -> Self {
        let created =
            trace.frames().filter(|frame| frame.kind().is_create()).filter_map(Frame::to).collect();
        Self { trace, report, names, prices, created }
    }

    /// An address in short, or what it is known as.
    fn account(&self, address: Address) -> String {
        let token = self
            .prices
            .get(self.trace.tx().chain_id, txguard_trace::Asset::Erc20 { token: address });
        match token {
            _ if Some(address) == self.trace.tx().sender => "sender".into(),
            _ if address == Address::ZERO => "address zero".into(),
            Some(price) => printable(&price.symbol).into(),
            None if self.created.contains(&address) => format!("{:#} (new)", address.0),
            None => format!("{:#}", address.0),
        }
    }

    fn amount(&self, asset: txguard_trace::Asset, amount: f64) -> String {
        printable(&self.prices.describe(self.trace.tx().chain_id, asset, amount)).into()
    }

    /// The changes to show, the most valuable first, each with its signed amount in words; and
    /// how many are left out.
    fn changes(&self) -> (Vec<(&Change, String)>, usize) {
        let size = |change: &Change| f64::from(change.amount.unsigned_abs());
        let worth = |change: &Change| {
            self.prices
                .get(self.trace.tx().chain_id, change.asset)
                .map_or(0.0, |price| price.value(size(change)))
        };
        let mut changes: Vec<_> =
            self.report.assets.iter().filter(|change| change.account != Address::ZERO).collect();
        changes.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
        let signed = |change: &'a Change| {
            (
                change,
                format!(
                    "{}{}",
                    if change.amount.is_negative() { '-' } else { '+' },
                    self.amount(change.asset, size(change))
                ),
            )
        };
        (
            changes.iter().copied().take(MOST_CHANGES).map(signed).collect(),
            changes.len().saturating_sub(MOST_CHANGES),
        )
    }

    fn title(&self) -> String {
        let name = self.report.hash.map(|hash| hash.to_string());
        name.or(self.report.id.as_deref().map(|id| printable(id).into()))
            .unwrap_or("transaction".into())
    }
}
