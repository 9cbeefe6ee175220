#![doc = include_str!("../README.md")]

mod checks;
mod report;
mod request;
mod review;
mod session;

use txguard_detect::Prices;
pub use txguard_detect::{
    Verdict,
    poisoning::{Entry, History},
};
use txguard_evm::{Header, State};
use txguard_trace::Address;

pub use crate::{
    report::{AssetChange, Check, Grant},
    request::Request,
    session::{Call, Options, Session, check_live},
};

/// The chain as the signer sees it.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    /// The chain that the wallet is on.
    pub chain_id: u64,
    /// The block to simulate in: see [`Header::next`].
    pub header: &'a Header,
    /// The state before it.
    pub state: &'a dyn State,
    /// The signer's past transfers, oldest first, for finding look-alike recipients.
    pub history: &'a [Entry],
    /// Which tokens are known, and what they are worth.
    pub prices: &'a Prices,
}

impl<'a> Environment<'a> {
    /// An environment with no history, and the built-in prices.
    pub fn new(chain_id: u64, header: &'a Header, state: &'a dyn State) -> Self {
        Self { chain_id, header, state, history: &[], prices: Prices::builtin() }
    }
}

impl std::fmt::Debug for Environment<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Environment")
            .field("chain_id", &self.chain_id)
            .field("header", self.header)
            .finish_non_exhaustive()
    }
}

/// Judges a request from its signer's side. With the state in [`Check::needs`] added, another
/// call can check more.
pub fn check(request: &Request, environment: &Environment<'_>) -> Check {
    let mut review = review::Review::new(*environment);
    let judged = request.intent().and_then(|intent| checks::judge(&mut review, &intent));
    review.finish(judged.err())
}

/// Why a request could not be checked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The method is none that txguard knows.
    #[error("the method {0:.80?} is not known")]
    Method(String),
    /// The typed data is of a schema that txguard does not know.
    #[error("typed data of type {0:.80?} is not known")]
    Schema(String),
    /// The parameters are not what the method takes.
    #[error("the parameters cannot be read: {0}")]
    Json(#[from] serde_json::Error),
    /// The typed data does not fit its own types.
    #[error("the typed data cannot be read: {0}")]
    TypedData(#[from] alloy_dyn_abi::Error),
    /// The request could be read in two ways, or is incomplete.
    #[error("the request is malformed: {0}")]
    Malformed(&'static str),
    /// It is in the first format of `eth_signTypedData`.
    #[error("typed data from before EIP-712 (version 1) is not read")]
    OldTypedData,
    /// The chain may run what the simulation could not.
    #[error("the simulation halted on an opcode that it does not know, and the chain may")]
    Opcode,
    /// A user operation's account does not exist yet, and the operation does not make it.
    #[error("the account {0} has no code, so the operation's call data could not be run")]
    NoCode(Address),
    /// An order is paid in a token whose worth is not known.
    #[error("the order is paid in {0}, which has no known price")]
    Unpriced(Address),
    /// The simulation lacks state.
    #[error(transparent)]
    Simulation(#[from] txguard_evm::Error),
}
