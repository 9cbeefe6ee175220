//! The address-level graph of MoTS (Wu et al., 2023). Unlike an xTEG it has mutual edges and
//! cycles, so all 16 motifs occur in it.

use std::fmt;

use petgraph::graph::DiGraph;
use serde::Serialize;
use txguard_trace::{Address, Asset, Flows, Trace, U256};

use crate::Growing;

/// A money-flow graph. Address zero stands for mints and burns, and for an omitted sender.
pub type MoneyFlow = DiGraph<Address, Payment>;

/// What one edge carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Payment {
    /// The native coin for a call.
    pub asset: Asset,
    /// Zero for a call that sends nothing.
    pub amount: U256,
}

/// Builds the graph, with an edge for each token transfer and each call that was not reverted.
/// As in MoTS, a call is an edge even if it sends nothing.
pub fn build(trace: &Trace, flows: &Flows) -> MoneyFlow {
    let calls = trace.frames().filter(|frame| !frame.reverted()).map(|frame| {
        (
            [frame.from(), frame.to()].map(Option::unwrap_or_default),
            Payment { asset: Asset::Native, amount: frame.value() },
        )
    });
    let tokens = flows.transfers().iter().filter(|transfer| transfer.asset != Asset::Native);
    let tokens = tokens.map(|transfer| {
        ([transfer.from, transfer.to], Payment { asset: transfer.asset, amount: transfer.amount })
    });

    let mut growing = Growing::new(trace.frames().len() + flows.transfers().len());
    for (ends, payment) in calls.chain(tokens) {
        let [from, to] = ends.map(|address| growing.node(address));
        growing.graph.add_edge(from, to, payment);
    }
    growing.graph
}

impl fmt::Display for Payment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.amount, self.asset)
    }
}
