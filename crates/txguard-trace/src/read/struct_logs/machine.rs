//! Rebuilding frames, blocks and logs from one step at a time.

use alloy_primitives::{Address, B256, U256};

use super::{Step, opcodes::*};
use crate::{
    CallKind, Error, Failure, Frame, Limits, Trace, TraceBuilder, execution::immediate_bytes,
};

/// A step's meaning shows in the next one: whether it failed, what it loaded, where it led.
pub(super) struct Machine {
    builder: TraceBuilder,
    /// For each running frame, the code of its current block so far.
    blocks: Vec<Vec<u8>>,
    /// A call's frame is open, and no step has run in it yet.
    calling: bool,
    has_root: bool,
    /// Every call and log so far came with its stack and memory.
    complete: bool,
}

impl Machine {
    pub(super) fn new(root: Option<Frame<'_>>, limits: Limits) -> Result<Self, Error> {
        let mut builder = TraceBuilder::new(limits);
        builder.records_execution();
        let mut frame = builder.enter(root.map_or(CallKind::Call, Frame::kind))?;
        if let Some(root) = root {
            frame.from(root.from()).to(root.to()).value(root.value()).input(root.input());
        }
        Ok(Self {
            builder,
            blocks: Vec::new(),
            calling: true,
            has_root: root.is_some(),
            complete: true,
        })
    }

    /// Takes the step before `next`, which is `None` at the start; `next` is `None` at the end.
    pub(super) fn advance(
        &mut self,
        step: Option<&Step>,
        next: Option<&Step>,
    ) -> Result<(), Error> {
        let depth = next.map_or(0, |next| next.depth);
        if let Some(step) = step {
            self.run(step, next.filter(|_| depth >= step.depth))?;
        }
        if depth > self.blocks.len() + usize::from(self.calling) || (next.is_some() && depth == 0) {
            return Err(Error::Shape("a step's `depth` follows from no call"));
        }
        if depth > self.blocks.len() {
            self.calling = false;
            self.blocks.push(Vec::new());
            self.builder.start_code();
            return Ok(());
        }
        // A call to an account without code, or one that fails at once, runs no step.
        if std::mem::take(&mut self.calling) && next.is_some() {
            self.leave(next.filter(|_| depth == self.blocks.len()), None)?;
        }
        let mut last = step;
        while self.blocks.len() > depth {
            self.builder.end_block(&self.blocks.pop().unwrap_or_default());
            self.leave(next.filter(|_| depth == self.blocks.len()), last.take())?;
        }
        Ok(())
    }

    /// Does what `step` does. It completed if it has a `next` that is no shallower.
    fn run(&mut self, step: &Step, next: Option<&Step>) -> Result<(), Error> {
        let Some(block) = self.blocks.last_mut() else { return Ok(()) };
        block.push(step.op);
        let Some(next) = next else {
            if step.op == SELFDESTRUCT && step.failure.is_none() {
                self.builder.enter(CallKind::SelfDestruct)?.to(step.address(0));
                self.builder.exit()?;
            }
            return Ok(());
        };
        block.resize(block.len() + immediate_bytes(step.op), 0);
        match step.op {
            JUMP | JUMPI => {
                self.builder.end_block(block);
                block.clear();
                self.builder.jump(next.pc);
            }
            SLOAD | SSTORE => {
                let value = if step.op == SLOAD { next.word(0) } else { step.word(1) };
                if let Some((slot, value)) = step.word(0).zip(value) {
                    self.builder.access(slot, value, step.op == SSTORE);
                }
            }
            LOG0..=LOG4 => {
                let topics: Vec<_> = (0..usize::from(step.op - LOG0))
                    .filter_map(|topic| step.word(2 + topic))
                    .map(B256::from)
                    .collect();
                let data = self.memory(step, 0);
                self.builder.log_of_frame(&topics, &data)?;
            }
            CALL | CALLCODE => self.call(
                step,
                if step.op == CALL { CallKind::Call } else { CallKind::CallCode },
                step.word(2),
                3,
            )?,
            DELEGATECALL => self.call(step, CallKind::DelegateCall, None, 2)?,
            STATICCALL => self.call(step, CallKind::StaticCall, None, 2)?,
            CREATE => self.call(step, CallKind::Create, step.word(0), 1)?,
            CREATE2 => self.call(step, CallKind::Create2, step.word(0), 1)?,
            _ => {}
        }
        Ok(())
    }

    fn call(
        &mut self,
        step: &Step,
        kind: CallKind,
        value: Option<U256>,
        input_at: usize,
    ) -> Result<(), Error> {
        let input = self.memory(step, input_at);
        self.builder
            .enter(kind)?
            .to(step.address(1).filter(|_| !kind.is_create()))
            .value(value)
            .input(&input);
        self.calling = true;
        Ok(())
    }

    /// Ends a frame. `last` is its last step, and `resumed` its caller's next, with the result on the stack.
    fn leave(&mut self, resumed: Option<&Step>, last: Option<&Step>) -> Result<(), Error> {
        let output = last
            .filter(|last| matches!(last.op, RETURN | REVERT))
            .map(|last| self.memory(last, 0))
            .unwrap_or_default();
        let halted = last.and_then(|last| match last.op {
            REVERT => Some(Failure::Reverted),
            0 | RETURN | SELFDESTRUCT => last.failure,
            _ => last.failure.or(Some(Failure::Halted)),
        });
        let result = resumed.and_then(|resumed| resumed.word(0));
        let mut frame = self.builder.exit()?;
        frame.output(&output).fail(
            result.map_or(halted, |result| {
                result.is_zero().then(|| halted.unwrap_or(Failure::Halted))
            }),
        );
        if let Some(created) = result.filter(|_| frame.is_create()) {
            frame.to(Address::from_word(created.into()));
        }
        Ok(())
    }

    /// The memory whose offset and size lie on the stack from `index` on.
    fn memory(&mut self, step: &Step, index: usize) -> Vec<u8> {
        let read = || {
            let size = usize::try_from(step.word(index + 1)?)
                .ok()
                .filter(|&size| size <= self.builder.limits().record_bytes / 16)?;
            let memory = if size == 0 { &[][..] } else { step.memory.as_deref()? };
            // What lies past the end is zero, and is about to be paid for.
            let held = memory
                .get(usize::try_from(step.word(index)?).unwrap_or(usize::MAX)..)
                .unwrap_or_default();
            Some(held.iter().copied().chain(std::iter::repeat(0)).take(size).collect())
        };
        let bytes = read().filter(|bytes: &Vec<u8>| {
            self.builder.trace.bytes.len() + bytes.len() <= self.builder.limits().record_bytes
        });
        self.complete &= bytes.is_some();
        bytes.unwrap_or_default()
    }

    pub(super) fn finish(mut self, hash: Option<B256>, failed: bool) -> Result<Trace, Error> {
        (self.builder.tx().hash, self.builder.tx().success) = (hash, Some(!failed));
        let mut trace = self.builder.finish()?;
        trace.coverage.call_data = self.complete && self.has_root;
        trace.coverage.logs = self.complete;
        trace.coverage.log_frames = self.complete;
        Ok(trace)
    }
}
