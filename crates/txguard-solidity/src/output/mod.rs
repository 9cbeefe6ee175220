//! Reports for people and for code scanning.

mod sarif;
mod text;

pub use sarif::sarif;

use crate::{Finding, Kind, Location};

impl Kind {
    /// The name of its rule, and what the rule says.
    fn rule(self) -> (&'static str, &'static str) {
        match self {
            Self::SameFunction => {
                ("same-function", "Write state before the call, or hold a lock during it.")
            }
            Self::CrossFunction => (
                "cross-function",
                "Write state before the call, or have every function that uses it check one lock.",
            ),
            Self::ReadOnly => {
                ("read-only", "Write state before the call, or have the view check the lock.")
            }
            Self::Balance => (
                "balance",
                "Have deposits check a lock that is held while the balance is measured.",
            ),
            Self::EarlyCredit => {
                ("early-credit", "Collect the tokens before crediting them, and hold a lock.")
            }
            Self::Delegatecall => {
                ("delegatecall", "Audit the delegated code together with this contract's storage.")
            }
        }
    }
}

impl Finding {
    /// The places that it names beside its own, each with its part.
    fn related(&self) -> Vec<(&Location, &'static str)> {
        let write = match self.kind {
            Kind::Balance => "the balance is compared here",
            Kind::EarlyCredit => "credited before the call",
            _ => "written after the call",
        };
        let mut related = vec![(&self.call, "the external call"), (&self.write, write)];
        related.dedup_by_key(|(location, _)| *location);
        related.retain(|(location, _)| **location != self.location);
        related.push((&self.entry, "open during the call"));
        related
    }
}
