#![doc = include_str!("../README.md")]

pub mod abi;
mod builder;
#[cfg(any(feature = "alloy", feature = "ethers"))]
mod convert;
mod error;
#[cfg(feature = "files")]
pub mod files;
mod flows;
mod frame;
mod log;
mod names;
mod read;
mod receipt;
mod trace;
mod write;

pub use alloy_primitives::{Address, B256, Selector, U256};
pub use builder::{FrameMut, TraceBuilder};
pub use error::{Error, Limit, Limits};
pub use flows::{Allowance, Approval, Asset, Change, Flows, Net, Transfer};
pub use frame::{CallKind, Failure, Frame, FrameId};
pub use log::{Log, LogId};
pub use names::{Names, Purpose};
pub use read::{Batch, Batches, read, read_with};
pub use trace::{Coverage, Step, SystemTransfer, Trace, TxInfo};
