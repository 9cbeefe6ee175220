use std::fmt;

use alloy_primitives::{Address, B256};
use serde::Serialize;

use crate::{BlockId, Frame, FrameId, Trace, abi, trace::Span};

/// A log's place among its transaction's logs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct LogId(pub(crate) u32);

impl LogId {
    /// The id as an index, for tables beside the trace.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LogData {
    pub(crate) address: Option<Address>,
    pub(crate) topics: Span,
    pub(crate) data: Span,
    pub(crate) frame: Option<FrameId>,
    /// How many frames had been entered when it was emitted.
    pub(crate) after: u32,
    pub(crate) block: Option<BlockId>,
}

/// An event that was emitted and not reverted: a cheap view into its [`Trace`].
#[derive(Clone, Copy)]
pub struct Log<'t> {
    pub(crate) trace: &'t Trace,
    pub(crate) data: &'t LogData,
    pub(crate) id: LogId,
}

impl<'t> Log<'t> {
    /// Its place in the order of emission.
    pub fn id(self) -> LogId {
        self.id
    }

    /// The contract that emitted it.
    pub fn address(self) -> Address {
        self.data.address.unwrap_or_default()
    }

    /// The first topic, which names the event.
    pub fn signature(self) -> Option<B256> {
        self.topics().get(0).map(B256::from)
    }

    /// All its topics, the signature first.
    pub fn topics(self) -> abi::Words<'t> {
        abi::Words(self.trace.slice(self.data.topics))
    }

    /// The fields that are not indexed.
    pub fn data(self) -> abi::Words<'t> {
        abi::Words(self.trace.slice(self.data.data))
    }

    /// The frame that emitted it, where the source says so. A receipt does not:
    /// see [`Trace::emitters`].
    pub fn frame(self) -> Option<Frame<'t>> {
        self.trace.frame(self.data.frame?)
    }

    /// The basic block that emitted it, if the trace has its [`execution`](Trace::execution).
    pub fn block(self) -> Option<BlockId> {
        self.data.block
    }

    pub(crate) fn content(self) -> (Address, &'t [u8], &'t [u8]) {
        (self.address(), self.topics().0, self.data().0)
    }
}

impl PartialEq for Log<'_> {
    fn eq(&self, other: &Self) -> bool {
        let fields = |log: &Self| (log.id, log.content(), log.data.frame, log.data.after);
        fields(self) == fields(other)
    }
}

impl fmt::Debug for Log<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Log")
            .field("address", &self.address())
            .field("topics", &self.topics())
            .field("data", &self.data())
            .field("frame", &self.data.frame)
            .field("after", &self.data.after)
            .finish()
    }
}
