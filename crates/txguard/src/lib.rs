#![doc = include_str!("../README.md")]

#[doc(no_inline)]
pub use detect::{Config, Detector, Finding, Report, Scanner, Verdict};
#[doc(no_inline)]
pub use trace::Trace;
#[doc(inline)]
pub use txguard_classify as classify;
#[doc(inline)]
pub use txguard_detect as detect;
#[cfg(feature = "evm")]
#[doc(inline)]
pub use txguard_evm as evm;
#[doc(inline)]
pub use txguard_explain as explain;
#[doc(inline)]
pub use txguard_graph as graph;
#[doc(inline)]
pub use txguard_graph2vec as graph2vec;
#[cfg(feature = "lab")]
#[doc(inline)]
pub use txguard_lab as lab;
#[cfg(feature = "transformer")]
#[doc(inline)]
pub use txguard_model as model;
#[doc(inline)]
pub use txguard_motif as motif;
#[cfg(feature = "rpc")]
#[doc(inline)]
pub use txguard_rpc as rpc;
#[cfg(feature = "solidity")]
#[doc(inline)]
pub use txguard_solidity as solidity;
#[doc(inline)]
pub use txguard_trace as trace;
#[cfg(feature = "wallet")]
#[doc(inline)]
pub use txguard_wallet as wallet;
