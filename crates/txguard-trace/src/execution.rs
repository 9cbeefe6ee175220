//! What happened inside the frames: basic blocks, jumps and storage.

use alloy_primitives::{Address, U256};
use foldhash::HashMap;

use crate::{FrameId, TraceBuilder};

/// A basic block's place in [`Execution::blocks`], which is the order in which they first ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(u32);

impl BlockId {
    /// The id as an index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The instructions from the start of a frame or the end of a jump to the next `JUMP`, `JUMPI` or
/// halt, as PreTS splits them (appendix A.1). However often it runs, it is recorded once.
#[derive(Clone, Copy, Debug)]
pub struct BasicBlock<'t> {
    /// The first frame that ran it, whose [`to`](crate::Frame::to) owns the code.
    pub frame: FrameId,
    /// Its first instruction's offset in that code.
    pub start: u32,
    code: &'t [u8],
}

impl BasicBlock<'_> {
    /// The opcodes of its longest run.
    pub fn opcodes(&self) -> impl Iterator<Item = u8> {
        let mut rest = self.code;
        std::iter::from_fn(move || {
            let &opcode = rest.first()?;
            rest = rest.get(1 + immediate_bytes(opcode)..).unwrap_or_default();
            Some(opcode)
        })
    }
}

impl PartialEq for BasicBlock<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.frame, self.start) == (other.frame, other.start) && self.opcodes().eq(other.opcodes())
    }
}

/// The bytes that `PUSH1` to `PUSH32` take from the code.
pub(crate) fn immediate_bytes(opcode: u8) -> usize {
    if (0x60..=0x7f).contains(&opcode) { usize::from(opcode - 0x5f) } else { 0 }
}

/// All the passages from one block to another. The first one's last opcode tells `JUMP` from `JUMPI`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Jump {
    pub from: BlockId,
    pub to: BlockId,
    pub times: u64,
}

/// A read or write of storage. Those of one slot between two calls are one access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// The frame that made it, whose [`context`](crate::Frame::context) owns the slot.
    pub frame: FrameId,
    /// How many frames had been entered by then.
    pub after: usize,
    /// The slot.
    pub slot: U256,
    /// The first value read, or the last written.
    pub value: U256,
    /// Whether it is a write.
    pub write: bool,
}

/// A transaction's basic blocks and storage accesses, those of reverted frames included. Its size
/// follows the distinct blocks, not the steps.
#[derive(Clone, Debug, Default)]
pub struct Execution {
    /// Each block's first frame, its start, and its range of `code`.
    blocks: Vec<(FrameId, u32, [u32; 2])>,
    code: Vec<u8>,
    jumps: Vec<Jump>,
    entries: Vec<(FrameId, BlockId)>,
    calls: Vec<(BlockId, FrameId)>,
    storage: Vec<Access>,
}

impl Execution {
    /// The distinct blocks.
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = BasicBlock<'_>> {
        self.blocks.iter().map(|&(frame, start, [from, to])| BasicBlock {
            frame,
            start,
            code: &self.code[from as usize..to as usize],
        })
    }

    /// The distinct jumps, in the order in which they were first taken.
    pub fn jumps(&self) -> &[Jump] {
        &self.jumps
    }

    /// Each frame that ran code, with its first block.
    pub fn entries(&self) -> &[(FrameId, BlockId)] {
        &self.entries
    }

    /// Each frame but the root, after the block that made it.
    pub fn calls(&self) -> &[(BlockId, FrameId)] {
        &self.calls
    }

    /// The accesses to storage, in order.
    pub fn storage(&self) -> &[Access] {
        &self.storage
    }
}

impl PartialEq for Execution {
    fn eq(&self, other: &Self) -> bool {
        self.blocks().eq(other.blocks())
            && (&self.jumps, &self.entries, &self.calls, &self.storage)
                == (&other.jumps, &other.entries, &other.calls, &other.storage)
    }
}

/// The part of a [`TraceBuilder`] that builds an [`Execution`].
#[derive(Debug, Default)]
pub(crate) struct Recorder {
    active: bool,
    execution: Execution,
    /// The open frames that run code.
    running: Vec<Running>,
    /// Each contract's code is known by the first frame that ran it.
    codes: HashMap<Address, FrameId>,
    /// By code and start.
    blocks: HashMap<u64, BlockId>,
    /// For each block, the start and index of the first jump out of it, which needs no hashing.
    first_jumps: Vec<Option<(u32, u32)>>,
    /// The other jumps, by block and start.
    other_jumps: HashMap<u64, u32>,
    /// Each access's index, by slot, kind, frame and frames entered.
    accesses: HashMap<(U256, bool, FrameId, u32), u32>,
}

#[derive(Clone, Copy, Debug)]
struct Running {
    frame: FrameId,
    code: FrameId,
    block: BlockId,
}

fn pair(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

impl Recorder {
    #[inline]
    pub(crate) fn enter(&mut self, frame: FrameId) {
        self.execution.calls.extend(self.current().map(|block| (block, frame)));
    }

    #[inline]
    pub(crate) fn exit(&mut self, frame: FrameId) {
        self.running.pop_if(|running| running.frame == frame);
    }

    #[inline]
    pub(crate) fn current(&self) -> Option<BlockId> {
        self.running.last().map(|running| running.block)
    }

    pub(crate) fn finish(&mut self) -> Option<Box<Execution>> {
        self.active.then(|| Box::new(self.execution.clone()))
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        if std::mem::take(&mut self.active) {
            let Execution { blocks, code, jumps, entries, calls, storage } = &mut self.execution;
            blocks.clear();
            code.clear();
            jumps.clear();
            entries.clear();
            calls.clear();
            storage.clear();
            self.running.clear();
            self.codes.clear();
            self.blocks.clear();
            self.first_jumps.clear();
            self.other_jumps.clear();
            self.accesses.clear();
        }
    }

    #[inline]
    fn block(&mut self, frame: FrameId, code: FrameId, start: u32) -> BlockId {
        *self.blocks.entry(pair(code.0, start)).or_insert_with(|| {
            self.execution.blocks.push((frame, start, [0; 2]));
            self.first_jumps.push(None);
            BlockId(self.first_jumps.len() as u32 - 1)
        })
    }
}

/// Recording inside frames. A frame that runs code calls [`start_code`](Self::start_code), then
/// [`end_block`](Self::end_block) and [`jump`](Self::jump) in turn, and ends with an `end_block`.
impl TraceBuilder {
    /// Declares that the source records basic blocks and storage, even if no code runs.
    pub fn records_execution(&mut self) {
        self.recorder.active = true;
    }

    /// The innermost open frame, whose kind and `to` are set, runs its first instruction.
    pub fn start_code(&mut self) {
        let (Some(id), recorder) = (self.open, &mut self.recorder) else { return };
        let (frame, data) = (FrameId(id), &self.trace.frames[id as usize]);
        // Init code is not the code that the new address will have.
        let code = data
            .to
            .filter(|_| !data.kind.is_create())
            .map_or(frame, |address| *recorder.codes.entry(address).or_insert(frame));
        let block = recorder.block(frame, code, 0);
        recorder.execution.entries.push((frame, block));
        recorder.running.push(Running { frame, code, block });
        recorder.active = true;
    }

    /// The current block has run `code`, from its start to its last opcode. The data of pushes is
    /// skipped, so it may be anything.
    #[inline]
    pub fn end_block(&mut self, code: &[u8]) {
        let Some(block) = self.recorder.current() else { return };
        let Execution { blocks, code: all, .. } = &mut self.recorder.execution;
        let range = &mut blocks[block.index()].2;
        if code.len() > (range[1] - range[0]) as usize && all.len() + code.len() < u32::MAX as usize
        {
            *range = [all.len(), all.len() + code.len()].map(|offset| offset as u32);
            all.extend_from_slice(code);
        }
    }

    /// A `JUMP` or `JUMPI`, taken or not, has led to the instruction at `start`.
    #[inline]
    pub fn jump(&mut self, start: u32) {
        let recorder = &mut self.recorder;
        let Some(&Running { frame, code, block: from }) = recorder.running.last() else { return };
        let next = recorder.execution.jumps.len() as u32;
        let index = match *recorder.first_jumps[from.index()].get_or_insert((start, next)) {
            (first, index) if first == start => index,
            _ => *recorder.other_jumps.entry(pair(from.0, start)).or_insert(next),
        };
        if index == next {
            let to = recorder.block(frame, code, start);
            recorder.execution.jumps.push(Jump { from, to, times: 0 });
        }
        let jump = &mut recorder.execution.jumps[index as usize];
        jump.times += 1;
        if let Some(running) = recorder.running.last_mut() {
            running.block = jump.to;
        }
    }

    /// The innermost open frame has read or written a slot.
    pub fn access(&mut self, slot: U256, value: U256, write: bool) {
        let (Some(frame), after) = (self.open.map(FrameId), self.trace.frames.len()) else {
            return;
        };
        let storage = &mut self.recorder.execution.storage;
        let index = *self
            .recorder
            .accesses
            .entry((slot, write, frame, after as u32))
            .or_insert(storage.len() as u32);
        match storage.get_mut(index as usize) {
            Some(earlier) if write => earlier.value = value,
            Some(_) => {}
            None => storage.push(Access { frame, after, slot, value, write }),
        }
        self.recorder.active = true;
    }
}
