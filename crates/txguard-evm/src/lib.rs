#![doc = include_str!("../README.md")]

#[cfg(feature = "inspectors")]
mod arena;
mod block;
mod executor;
mod fetching;
mod files;
mod overlay;
mod rules;
mod state;
mod tracer;

pub use revm;

#[cfg(feature = "inspectors")]
pub use crate::arena::from_arena;
pub use crate::{
    block::{Block, Header, Transaction},
    executor::{Executor, Simulation},
    files::{Replayable, Snapshot, read_replayable, read_replayable_in_detail},
    overlay::Overlay,
    rules::Rules,
    state::{Account, Gaps, Need, Prestate, State},
    tracer::Tracer,
};

/// Why transactions could not be executed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The state lacks these. With them, a run may find more that it lacks.
    #[error("the state lacks {}", first_of(.0))]
    Missing(Vec<Need>),
    /// No block could hold the transaction, say for its nonce or its sender's balance.
    #[error("transaction {index} is invalid: {cause}")]
    Invalid {
        /// Its place among those given.
        index: usize,
        /// revm's reason.
        cause: Box<revm::context::result::EVMError<std::convert::Infallible>>,
    },
    /// The replay is not what happened: the state is wrong, or the chain has rules of its own.
    #[error("the replay does not match the block's {0}")]
    Diverged(&'static str),
    /// The trace is past a limit.
    #[error(transparent)]
    Trace(#[from] txguard_trace::Error),
    /// A file names a fork that is not known.
    #[error("there is no fork called {0:?}")]
    Fork(String),
}

fn first_of(needs: &[Need]) -> String {
    let first = needs.first().map(Need::to_string).unwrap_or_default();
    if needs.len() > 1 { first + ", and more" } else { first }
}
