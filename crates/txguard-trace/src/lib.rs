#![doc = include_str!("../README.md")]

pub mod abi;
mod builder;
#[cfg(any(feature = "alloy", feature = "ethers"))]
mod convert;
mod error;
mod execution;
#[cfg(feature = "files")]
pub mod files;
mod flows;
mod frame;
mod log;
mod names;
mod normalise;
mod read;
mod receipt;
pub mod text;
mod trace;
mod write;

pub use alloy_primitives::{Address, B256, Selector, U256};
pub use builder::{FrameMut, TraceBuilder};
pub use error::{Error, Limit, Limits};
pub use execution::{Access, BasicBlock, BlockId, Execution, Jump};
pub use flows::{Allowance, Approval, Asset, Change, Flows, Net, Transfer};
pub use frame::{CallKind, Failure, Frame, FrameId};
pub use log::{Log, LogId};
pub use names::{Names, Purpose};
pub use read::{Batch, Batches, Foreign, Reader, read, read_struct_logs};
pub use trace::{Coverage, Step, SystemTransfer, Trace, TxInfo};
