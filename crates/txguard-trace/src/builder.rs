use std::{cmp::Reverse, mem};

use alloy_primitives::{Address, B256, U256};

use crate::{
    CallKind, Coverage, Error, Failure, FrameId, Limit, Limits, Trace, TxInfo, frame::FrameData,
    log::LogData, trace::Span,
};

/// Makes a [`Trace`] from calls and logs in the order in which they happened.
///
/// Every reader goes through it, so a new format gets the same limits and the same
/// normalisation: failure spreads to descendants, reverted logs go, and omitted callers are
/// filled in.
///
/// ```
/// use txguard_trace::{Address, CallKind, Failure, TraceBuilder, U256};
///
/// let [alice, vault, bob] = [1, 2, 3].map(Address::repeat_byte);
/// let mut builder = TraceBuilder::default();
/// builder.enter(CallKind::Call)?.from(alice).to(vault);
/// builder.enter(CallKind::Call)?.to(bob).value(U256::from(5));
/// builder.exit()?;
/// builder.exit()?.fail(Failure::Reverted);
/// let trace = builder.finish()?;
///
/// let payment = trace.frames().last().unwrap();
/// assert_eq!(payment.from(), Some(vault));
/// assert!(payment.reverted());
/// # Ok::<(), txguard_trace::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct TraceBuilder {
    pub(crate) trace: Trace,
    limits: Limits,
    open: Option<u32>,
    /// Some log gave its place as a count of its frame's calls, and is yet to be put in order.
    unordered: bool,
    /// For each log in a frame, that count.
    positions: Vec<u32>,
}

/// Sets the fields of a frame that is being built.
#[derive(Debug)]
pub struct FrameMut<'b> {
    trace: &'b mut Trace,
    id: FrameId,
}

impl TraceBuilder {
    /// A builder with other than the default limits.
    pub fn new(limits: Limits) -> Self {
        Self { limits, ..Self::default() }
    }

    /// What is known of the transaction.
    pub fn tx(&mut self) -> &mut TxInfo {
        &mut self.trace.tx
    }

    /// Starts a frame inside the innermost open one.
    pub fn enter(&mut self, kind: CallKind) -> Result<FrameMut<'_>, Error> {
        let frames = &mut self.trace.frames;
        if self.open.is_none() && !frames.is_empty() {
            return Err(Error::Shape("there are two roots"));
        }
        let parent = self.open.map(|id| &frames[id as usize]);
        let depth = parent.map_or(0, |parent| parent.depth + 1);
        // The deepest frame can still self-destruct, or try a call that fails for depth.
        self.limits.check(Limit::Depth, depth.saturating_sub(1) as usize)?;
        self.limits.check(Limit::Frames, frames.len() + 1)?;
        let id = frames.len() as u32;
        frames.push(FrameData {
            kind,
            depth,
            parent: self.open.unwrap_or(0),
            ..Default::default()
        });
        self.open = Some(id);
        Ok(FrameMut { trace: &mut self.trace, id: FrameId(id) })
    }

    /// The innermost open frame.
    pub fn frame(&mut self) -> Result<FrameMut<'_>, Error> {
        let id = FrameId(self.open.ok_or(Error::Shape("no frame is open"))?);
        Ok(FrameMut { trace: &mut self.trace, id })
    }

    /// Ends the innermost open frame, and returns it for its result to be set.
    pub fn exit(&mut self) -> Result<FrameMut<'_>, Error> {
        let id = self.frame()?.id;
        let end = self.trace.frames.len() as u32;
        let frame = &mut self.trace.frames[id.index()];
        frame.end = end;
        self.open = (id != FrameId::ROOT).then_some(frame.parent);
        Ok(FrameMut { trace: &mut self.trace, id })
    }

    /// Adds a log that the innermost open frame emits now. With no frame open, it is a log
    /// whose frame is unknown, as in a receipt.
    pub fn log(&mut self, address: Address, topics: &[B256], data: &[u8]) -> Result<(), Error> {
        let log = self.store_log(address, topics, data);
        self.push_log(log)
    }

    /// Adds a log that the innermost open frame emitted after `position` of its calls, as
    /// callTracer lists them; with `None`, after all of them. A trace takes its logs either
    /// this way or through [`log`](Self::log).
    pub fn log_at(
        &mut self,
        position: Option<u64>,
        address: Address,
        topics: &[B256],
        data: &[u8],
    ) -> Result<(), Error> {
        let log = self.store_log(address, topics, data);
        self.push_log_at(position, log)
    }

    /// Declares that the source records logs, so that having none means that none were emitted.
    pub fn records_logs(&mut self) {
        self.trace.coverage.logs = true;
    }

    /// Ends any open frames and returns the trace. The builder is then ready for another.
    pub fn finish(&mut self) -> Result<Trace, Error> {
        while self.exit().is_ok() {}
        let built = self.check().map(|()| {
            self.normalise();
            // Exact copies leave the builder its capacity, so that the next trace does not regrow it.
            let Trace { tx, coverage, frames, logs, bytes } = &mut self.trace;
            let (frames, logs, bytes) = (frames.clone(), logs.clone(), bytes.clone());
            Trace { tx: mem::take(tx), coverage: *coverage, frames, logs, bytes }
        });
        self.clear();
        built
    }

    /// Drops a half-built trace.
    pub fn clear(&mut self) {
        let Trace { tx, coverage, frames, logs, bytes } = &mut self.trace;
        (*tx, *coverage) = Default::default();
        frames.clear();
        logs.clear();
        bytes.clear();
        self.positions.clear();
        (self.open, self.unordered) = (None, false);
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.limits
    }

    pub(crate) fn push_log(&mut self, mut log: LogData) -> Result<(), Error> {
        self.limits.check(Limit::Logs, self.trace.logs.len() + 1)?;
        log.frame = self.open.map(FrameId);
        log.after = log.frame.map_or(0, |_| self.trace.frames.len() as u32);
        self.trace.logs.push(log);
        self.positions.push(u32::MAX);
        self.records_logs();
        Ok(())
    }

    pub(crate) fn push_log_at(&mut self, position: Option<u64>, log: LogData) -> Result<(), Error> {
        self.push_log(log)?;
        if let (Some(slot), Some(position)) = (self.positions.last_mut(), position) {
            *slot = position.try_into().unwrap_or(u32::MAX);
        }
        self.unordered = true;
        Ok(())
    }

    fn store_log(&mut self, address: Address, topics: &[B256], data: &[u8]) -> LogData {
        let start = self.trace.bytes.len() as u32;
        self.trace.bytes.extend(topics.iter().flatten());
        let topics = Span { start, end: self.trace.bytes.len() as u32 };
        LogData {
            address: Some(address),
            topics,
            data: self.trace.store(data),
            ..Default::default()
        }
    }

    fn check(&self) -> Result<(), Error> {
        // `enter` let one level more through, for frames that run no code.
        let ran =
            |frame: &&FrameData| frame.failure.is_none() && frame.kind != CallKind::SelfDestruct;
        let depth = self.trace.frames.iter().filter(ran).map(|frame| frame.depth).max();
        self.limits.check(Limit::Depth, depth.unwrap_or(0) as usize)?;
        self.limits.check(Limit::RecordBytes, self.trace.bytes.len())
    }

    fn normalise(&mut self) {
        self.infer_delegate_calls();
        if self.unordered {
            self.order_logs();
        }
        self.trace.settle();
    }

    /// Some exports write every call as `CALL`. One whose own calls come from its caller ran in
    /// the caller's context, which proves it; in such a trace, a call that only repeats its
    /// parent's data is a proxy's too.
    fn infer_delegate_calls(&mut self) {
        let frames = &self.trace.frames;
        let proven = |child: &FrameData| {
            let parent = &frames[child.parent as usize];
            (child.depth > 1 && child.kind != CallKind::System && parent.kind == CallKind::Call)
                && (child.from.is_some() && child.from == parent.from && child.from != parent.to)
        };
        let told_apart = |f: &FrameData| f.kind == CallKind::StaticCall || f.kind.is_delegate();
        let flattened = !frames.iter().any(told_apart) && frames.iter().any(proven);
        self.trace.coverage.call_kinds = !flattened && !frames.is_empty();
        if !flattened {
            return;
        }
        let forwards = |frame: &FrameData| {
            let input = self.trace.slice(frame.input);
            input.len() >= 4 && input == self.trace.slice(frames[frame.parent as usize].input)
        };
        let delegates: Vec<_> = (1..frames.len())
            .filter(|&id| {
                let frame = &frames[id];
                let first_child = frames.get(id + 1).filter(|_| frame.end as usize > id + 1);
                frame.kind == CallKind::Call && first_child.map_or_else(|| forwards(frame), proven)
            })
            .collect();
        for id in delegates {
            self.trace.frames[id].kind = CallKind::DelegateCall;
        }
    }

    /// Turns each log's count of earlier sibling calls into its place in the whole trace.
    fn order_logs(&mut self) {
        let Trace { frames, logs, .. } = &mut self.trace;
        // A frame lists its logs together, so a cursor over its children serves them all.
        let (mut owner, mut children) = (None, Vec::new());
        for (log, &position) in logs.iter_mut().zip(&self.positions) {
            let Some(id) = log.frame else { continue };
            let end = frames[id.index()].end;
            if owner.replace(id) != Some(id) {
                children.clear();
                let mut child = id.0 + 1;
                while child < end {
                    children.push(child);
                    child = frames[child as usize].end;
                }
            }
            log.after = children.get(position as usize).copied().unwrap_or(end);
        }
        // Between two entries, frames only return: the deeper one's logs come first.
        logs.sort_by_key(|log| (log.after, Reverse(log.frame)));
    }
}

impl Trace {
    /// Derives what follows from the recorded fields. Running it again changes nothing.
    pub(crate) fn settle(&mut self) {
        let Self { tx, coverage, frames, logs, .. } = self;
        if let Some(root) = frames.first_mut() {
            root.from = root.from.or(tx.sender);
            if tx.success == Some(false) {
                root.failure.get_or_insert(Failure::Halted);
            }
            (tx.sender, tx.success) = (root.from, Some(root.failure.is_none()));
        }
        for id in 0..frames.len() {
            let parent = &frames[frames[id].parent as usize];
            let (caller, undone) =
                if id > 0 { (parent.context(), parent.reverted) } else { (None, false) };
            let frame = &mut frames[id];
            frame.reverted = undone || frame.failure.is_some();
            // Sources disagree on who makes a delegate call, but it is always the parent's context.
            let is_delegate = frame.kind.is_delegate() && coverage.call_kinds;
            frame.from = if is_delegate { caller.or(frame.from) } else { frame.from.or(caller) };
            if matches!(frame.kind, CallKind::DelegateCall | CallKind::StaticCall) {
                frame.value = U256::ZERO;
            }
            if frame.kind.is_create() && frame.failure.is_some() {
                frame.to = None;
            }
        }
        logs.retain_mut(|log| {
            let Some(frame) = log.frame.map(|id| &frames[id.index()]) else { return true };
            // Some tracers name a delegate call's code as the emitter, which it never is.
            let named =
                log.address.filter(|&named| !frame.kind.is_delegate() || Some(named) != frame.to);
            log.address = named.or(frame.context());
            !frame.reverted
        });
        // A failed transaction has no logs, and one that used only the base cost ran no code.
        let bare =
            |root: &FrameData| root.gas_used == Some(21_000) && root.input.start == root.input.end;
        let ran_nothing = matches!(&frames[..], [root] if bare(root));
        let has_logs = coverage.logs || ran_nothing || tx.success == Some(false);
        *coverage = Coverage {
            calls: !frames.is_empty(),
            logs: has_logs,
            log_frames: has_logs && logs.iter().all(|log| log.frame.is_some()),
            ..*coverage
        };
    }
}

impl FrameMut<'_> {
    /// The id that the frame will have.
    pub fn id(&self) -> FrameId {
        self.id
    }

    /// Sets the kind, for formats that tell it after the frame's calls.
    pub fn kind(&mut self, kind: CallKind) -> &mut Self {
        self.data().kind = kind;
        self
    }

    /// Sets the caller. Without one, it is the parent's context.
    pub fn from(&mut self, from: impl Into<Option<Address>>) -> &mut Self {
        self.data().from = from.into();
        self
    }

    /// Sets the account whose code runs, the new contract, or a self-destruct's beneficiary.
    pub fn to(&mut self, to: impl Into<Option<Address>>) -> &mut Self {
        self.data().to = to.into();
        self
    }

    /// Sets the native coin sent. A trace with no value at all is taken not to record them.
    pub fn value(&mut self, value: impl Into<Option<U256>>) -> &mut Self {
        if let Some(value) = value.into() {
            self.data().value = value;
            self.trace.coverage.values = true;
        }
        self
    }

    /// Sets the gas given.
    pub fn gas(&mut self, gas: impl Into<Option<u64>>) -> &mut Self {
        self.data().gas = gas.into();
        self
    }

    /// Sets the gas used.
    pub fn gas_used(&mut self, gas: impl Into<Option<u64>>) -> &mut Self {
        self.data().gas_used = gas.into();
        self
    }

    /// Sets the call data or init code.
    pub fn input(&mut self, input: &[u8]) -> &mut Self {
        self.data().input = self.trace.store(input);
        self
    }

    /// Sets the return data, revert data or deployed code.
    pub fn output(&mut self, output: &[u8]) -> &mut Self {
        self.data().output = self.trace.store(output);
        self
    }

    /// Marks the frame as failed.
    pub fn fail(&mut self, failure: impl Into<Option<Failure>>) -> &mut Self {
        self.data().failure = failure.into();
        self
    }

    /// Lets a reader decode the input straight into the trace's bytes.
    pub(crate) fn input_with<E>(
        &mut self,
        decode: impl FnOnce(&mut Vec<u8>) -> Result<Span, E>,
    ) -> Result<&mut Self, E> {
        self.data().input = decode(&mut self.trace.bytes)?;
        Ok(self)
    }

    pub(crate) fn output_with<E>(
        &mut self,
        decode: impl FnOnce(&mut Vec<u8>) -> Result<Span, E>,
    ) -> Result<&mut Self, E> {
        self.data().output = decode(&mut self.trace.bytes)?;
        Ok(self)
    }

    fn data(&mut self) -> &mut FrameData {
        &mut self.trace.frames[self.id.index()]
    }
}
