use std::{fmt, iter, ops::Range};

use alloy_primitives::{Address, Selector, U256};
use serde::Serialize;

use crate::{Trace, abi, trace::Span};

/// A frame's place in its trace's execution order. The root is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct FrameId(pub(crate) u32);

impl FrameId {
    /// The transaction's own frame.
    pub const ROOT: Self = Self(0);

    /// The id as an index, for tables beside the trace.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for FrameId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

/// How a frame was entered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum CallKind {
    #[default]
    Call,
    StaticCall,
    DelegateCall,
    CallCode,
    Create,
    Create2,
    /// From the contract to its beneficiary, with its balance as the value.
    SelfDestruct,
    /// A move of value by the chain itself, such as Arbitrum's `INVALID` frames. No code runs.
    System,
}

impl CallKind {
    /// Reads any client's spelling, in any letter case.
    pub fn from_name(name: &[u8]) -> Option<Self> {
        const NAMES: [(&[u8], CallKind); 10] = [
            (b"CALL", CallKind::Call),
            (b"STATICCALL", CallKind::StaticCall),
            (b"DELEGATECALL", CallKind::DelegateCall),
            (b"CALLCODE", CallKind::CallCode),
            (b"CREATE", CallKind::Create),
            (b"CREATE2", CallKind::Create2),
            (b"SELFDESTRUCT", CallKind::SelfDestruct),
            (b"SUICIDE", CallKind::SelfDestruct),
            (b"INVALID", CallKind::System),
            (b"STOP", CallKind::System),
        ];
        NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, kind)| kind)
    }

    /// The `type` that callTracer writes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Call => "CALL",
            Self::StaticCall => "STATICCALL",
            Self::DelegateCall => "DELEGATECALL",
            Self::CallCode => "CALLCODE",
            Self::Create => "CREATE",
            Self::Create2 => "CREATE2",
            Self::SelfDestruct => "SELFDESTRUCT",
            Self::System => "INVALID",
        }
    }

    /// Whether the frame makes a contract.
    pub fn is_create(self) -> bool {
        matches!(self, Self::Create | Self::Create2)
    }

    /// Whether the frame runs another account's code on its caller's storage.
    pub fn is_delegate(self) -> bool {
        matches!(self, Self::DelegateCall | Self::CallCode)
    }
}

/// Why a frame failed, with the clients' wordings reduced to what they agree on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Failure {
    /// The code ran `REVERT`.
    Reverted,
    /// The frame used all its gas.
    OutOfGas,
    /// Any other halt, or a call that could not be entered.
    Halted,
}

impl Failure {
    /// Classifies a node's free-text `error`.
    pub fn from_message(message: &[u8]) -> Self {
        let says = |word: &[u8]| message.windows(word.len()).any(|w| w.eq_ignore_ascii_case(word));
        if says(b"revert") {
            Self::Reverted
        } else if says(b"out of gas") || says(b"outofgas") {
            Self::OutOfGas
        } else {
            Self::Halted
        }
    }

    /// A wording that [`Failure::from_message`] reads back.
    pub fn message(self) -> &'static str {
        match self {
            Self::Reverted => "execution reverted",
            Self::OutOfGas => "out of gas",
            Self::Halted => "execution halted",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct FrameData {
    pub(crate) kind: CallKind,
    pub(crate) failure: Option<Failure>,
    pub(crate) reverted: bool,
    pub(crate) from: Option<Address>,
    pub(crate) to: Option<Address>,
    pub(crate) value: U256,
    pub(crate) gas: Option<u64>,
    pub(crate) gas_used: Option<u64>,
    pub(crate) input: Span,
    pub(crate) output: Span,
    pub(crate) depth: u32,
    /// The root is its own parent.
    pub(crate) parent: u32,
    /// One past the last descendant.
    pub(crate) end: u32,
}

impl FrameData {
    pub(crate) fn context(&self) -> Option<Address> {
        if self.kind.is_delegate() { self.from } else { self.to }
    }
}

/// One call, creation or self-destruct: a cheap view into its [`Trace`].
#[derive(Clone, Copy)]
pub struct Frame<'t> {
    pub(crate) trace: &'t Trace,
    pub(crate) data: &'t FrameData,
    pub(crate) id: FrameId,
}

impl<'t> Frame<'t> {
    /// Its place in execution order.
    pub fn id(self) -> FrameId {
        self.id
    }

    /// How it was entered.
    pub fn kind(self) -> CallKind {
        self.data.kind
    }

    /// The account that made the call. Unknown only where the source omits the sender.
    pub fn from(self) -> Option<Address> {
        self.data.from
    }

    /// The account whose code ran, the new contract, or a self-destruct's beneficiary.
    /// A creation that failed has none.
    pub fn to(self) -> Option<Address> {
        self.data.to
    }

    /// The account whose storage and balance the code used: the caller for a delegate call,
    /// otherwise [`to`](Self::to).
    pub fn context(self) -> Option<Address> {
        self.data.context()
    }

    /// The native coin sent. Zero for delegate and static calls, whatever the node repeats there.
    pub fn value(self) -> U256 {
        self.data.value
    }

    /// The gas given to it. Clients differ on this, above all at the root.
    pub fn gas(self) -> Option<u64> {
        self.data.gas
    }

    /// The gas that it and its descendants used.
    pub fn gas_used(self) -> Option<u64> {
        self.data.gas_used
    }

    /// The call data, or a creation's init code.
    pub fn input(self) -> &'t [u8] {
        self.trace.slice(self.data.input)
    }

    /// The return or revert data, or a new contract's code.
    pub fn output(self) -> &'t [u8] {
        self.trace.slice(self.data.output)
    }

    /// The function called. Creations, and calls with under four bytes of data, have none.
    pub fn selector(self) -> Option<Selector> {
        self.input().first_chunk().filter(|_| !self.kind().is_create()).map(Selector::from)
    }

    /// The call data after the selector.
    pub fn arguments(self) -> abi::Words<'t> {
        abi::Words(self.input().get(4..).unwrap_or_default())
    }

    /// Why this frame itself failed.
    pub fn failure(self) -> Option<Failure> {
        self.data.failure
    }

    /// Whether its effects were undone, because it or an ancestor failed.
    pub fn reverted(self) -> bool {
        self.data.reverted
    }

    /// The `Error(string)` that it reverted with. The contract chose this text: escape it.
    pub fn revert_reason(self) -> Option<&'t str> {
        self.failure()?;
        let words = abi::Words(self.output().strip_prefix(&[0x08, 0xc3, 0x79, 0xa0])?);
        str::from_utf8(words.bytes(0)?).ok()
    }

    /// Whether it calls a precompile of Ethereum. Some formats leave such frames out.
    pub fn is_precompile(self) -> bool {
        let is_call = !self.kind().is_create() && self.kind() != CallKind::SelfDestruct;
        is_call
            && self.to().is_some_and(|to| {
                to[..18] == [0; 18] && matches!([to[18], to[19]], [0, 0x01..=0x11] | [1, 0])
            })
    }

    /// The number of its ancestors.
    pub fn depth(self) -> usize {
        self.data.depth as usize
    }

    /// The frame that made it.
    pub fn parent(self) -> Option<Self> {
        self.trace.frame(FrameId(self.data.parent)).filter(|_| self.id != FrameId::ROOT)
    }

    /// Its parent, its parent's parent, and so on up to the root.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        iter::successors(self.parent(), |frame| frame.parent())
    }

    /// The frames that it made, in order.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let within = move |id| self.trace.frame(FrameId(id)).filter(|_| id < self.data.end);
        iter::successors(within(self.id.0 + 1), move |child| within(child.data.end))
    }

    /// The indices of this frame and all below it, which are contiguous.
    pub fn subtree(self) -> Range<usize> {
        self.id.index()..self.data.end as usize
    }

    /// Whether `other` is this frame or runs inside it.
    pub fn contains(self, other: FrameId) -> bool {
        self.subtree().contains(&other.index())
    }
}

impl PartialEq for Frame<'_> {
    fn eq(&self, other: &Self) -> bool {
        let fields = |f: &Self| {
            let call = (f.kind(), f.from(), f.to(), f.value(), f.input(), f.output());
            (f.id, f.depth(), call, f.gas(), f.gas_used(), f.failure())
        };
        fields(self) == fields(other)
    }
}

impl fmt::Debug for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Frame")
            .field("id", &self.id.0)
            .field("depth", &self.depth())
            .field("kind", &self.kind())
            .field("from", &self.from())
            .field("to", &self.to())
            .field("value", &self.value())
            .field("gas", &(self.gas(), self.gas_used()))
            .field("input", &alloy_primitives::hex::encode_prefixed(self.input()))
            .field("output", &alloy_primitives::hex::encode_prefixed(self.output()))
            .field("failure", &self.failure())
            .finish()
    }
}
