use std::{fmt, iter};

use alloy_primitives::{Address, B256, U256};

use crate::{Error, Execution, Frame, FrameId, Log, LogId, frame::FrameData, log::LogData};

/// A range of [`Trace::bytes`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

/// What is known of a transaction besides its execution.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TxInfo {
    /// The EIP-155 chain id.
    pub chain_id: Option<u64>,
    /// The transaction's hash.
    pub hash: Option<B256>,
    /// A record's own name for a transaction without a hash.
    pub id: Option<Box<str>>,
    /// The block that holds it.
    pub block_number: Option<u64>,
    /// That block's time, in seconds since 1970.
    pub timestamp: Option<u64>,
    /// Its place in that block.
    pub index: Option<u64>,
    /// The account that sent it.
    pub sender: Option<Address>,
    /// The sender's nonce.
    pub nonce: Option<u64>,
    /// Whether it succeeded.
    pub success: Option<bool>,
    /// Native coin that the chain moved outside the EVM, fees aside.
    pub system_transfers: Vec<SystemTransfer>,
}

/// Native coin that a rollup moves around a transaction, such as an OP-stack deposit's mint.
/// It stands even if the transaction fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SystemTransfer {
    /// Zero for a mint.
    pub from: Address,
    /// Zero for a burn.
    pub to: Address,
    /// In wei.
    pub amount: U256,
}

/// What a trace's source recorded, so that "not recorded" is never read as "did not happen".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Coverage {
    /// There are frames. A receipt alone has none.
    pub calls: bool,
    /// They have their addresses and data. Struct logs alone do not.
    pub call_data: bool,
    /// Static and delegate calls are told from plain ones. False where the source is shown to
    /// write them as `CALL`; delegate calls are then inferred.
    pub call_kinds: bool,
    /// Frames carry the native coin that they sent.
    pub values: bool,
    /// The logs are all here, even if there are none.
    pub logs: bool,
    /// Every log knows its frame.
    pub log_frames: bool,
}

/// How one transaction executed: its frames in execution order, and its logs among them.
///
/// Read one with [`Trace::from_json`] or [`read`](crate::read), or make one with a
/// [`TraceBuilder`](crate::TraceBuilder).
#[derive(Clone, Default)]
pub struct Trace {
    pub(crate) tx: TxInfo,
    pub(crate) coverage: Coverage,
    pub(crate) frames: Vec<FrameData>,
    pub(crate) logs: Vec<LogData>,
    /// All inputs, outputs, topics and log data, so that a trace costs three allocations.
    pub(crate) bytes: Vec<u8>,
    pub(crate) execution: Option<Box<Execution>>,
}

/// One moment of [`Trace::steps`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step<'t> {
    /// A frame starts.
    Enter(Frame<'t>),
    /// The innermost open frame emits a log.
    Log(Log<'t>),
    /// The innermost open frame ends.
    Exit(Frame<'t>),
}

impl Trace {
    /// Reads JSON that holds exactly one transaction, in any format that [`read`](crate::read) takes.
    pub fn from_json(json: impl AsRef<[u8]>) -> Result<Self, Error> {
        let traces = crate::read(json.as_ref()).collect::<Result<Vec<_>, _>>()?;
        <[Self; 1]>::try_from(traces).map(|[trace]| trace).map_err(|all| Error::NotOne(all.len()))
    }

    /// The transaction's hash, block and so on.
    pub fn tx(&self) -> &TxInfo {
        &self.tx
    }

    /// Lets the caller add what the source did not say, such as the chain.
    pub fn tx_mut(&mut self) -> &mut TxInfo {
        &mut self.tx
    }

    /// What the source recorded.
    pub fn coverage(&self) -> Coverage {
        self.coverage
    }

    /// Its basic blocks and storage accesses, which only a local replay or struct logs record.
    pub fn execution(&self) -> Option<&Execution> {
        self.execution.as_deref()
    }

    /// The transaction's own frame. A receipt alone has none.
    pub fn root(&self) -> Option<Frame<'_>> {
        self.frame(FrameId::ROOT)
    }

    /// The frame with this id.
    pub fn frame(&self, id: FrameId) -> Option<Frame<'_>> {
        self.frames.get(id.index()).map(|data| Frame { trace: self, data, id })
    }

    /// All frames, in the order in which they were entered.
    pub fn frames(&self) -> impl ExactSizeIterator<Item = Frame<'_>> + DoubleEndedIterator + Clone {
        let view = |(id, data)| Frame { trace: self, data, id: FrameId(id as u32) };
        self.frames.iter().enumerate().map(view)
    }

    /// The log with this id.
    pub fn log(&self, id: LogId) -> Option<Log<'_>> {
        self.logs.get(id.index()).map(|data| Log { trace: self, data, id })
    }

    /// All logs that were not reverted, in the order in which they were emitted.
    pub fn logs(&self) -> impl ExactSizeIterator<Item = Log<'_>> + DoubleEndedIterator + Clone {
        self.logs.iter().enumerate().map(|(id, data)| Log {
            trace: self,
            data,
            id: LogId(id as u32),
        })
    }

    /// Whether the whole transaction failed.
    pub fn reverted(&self) -> bool {
        self.tx.success == Some(false)
    }

    /// Walks the call tree without recursion. Logs that have no frame are left out.
    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        let mut logs = self.logs().filter(|log| log.data.frame.is_some()).peekable();
        let mut open: Option<Frame<'_>> = None;
        let mut next = 0;
        iter::from_fn(move || {
            let here = open.map(Frame::id);
            if let Some(log) = logs.next_if(|log| log.data.frame == here && log.data.after <= next)
            {
                return Some(Step::Log(log));
            }
            if let Some(frame) = open.filter(|frame| frame.data.end == next) {
                open = frame.parent();
                return Some(Step::Exit(frame));
            }
            open = Some(self.frame(FrameId(next))?);
            next += 1;
            open.map(Step::Enter)
        })
    }

    pub(crate) fn slice(&self, span: Span) -> &[u8] {
        self.bytes.get(span.start as usize..span.end as usize).unwrap_or_default()
    }

    /// Appends to the bytes. Callers check [`Limit::RecordBytes`](crate::Limit), which keeps
    /// offsets within 32 bits.
    pub(crate) fn store(&mut self, bytes: &[u8]) -> Span {
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(bytes);
        Span { start, end: self.bytes.len() as u32 }
    }
}

impl PartialEq for Trace {
    fn eq(&self, other: &Self) -> bool {
        (&self.tx, self.coverage, &self.execution) == (&other.tx, other.coverage, &other.execution)
            && self.frames().eq(other.frames())
            && self.logs().eq(other.logs())
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trace")
            .field("tx", &self.tx)
            .field("coverage", &self.coverage)
            .field("frames", &self.frames().collect::<Vec<_>>())
            .field("logs", &self.logs().collect::<Vec<_>>())
            .finish()
    }
}
