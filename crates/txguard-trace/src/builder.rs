use std::mem;

use alloy_primitives::{Address, B256, U256};

use crate::{
    CallKind, Error, Failure, FrameId, Limit, Limits, Trace, TxInfo, execution::Recorder,
    frame::FrameData, log::LogData, trace::Span,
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
    pub(crate) open: Option<u32>,
    /// Some log gave its place as a count of its frame's calls, and is yet to be put in order.
    unordered: bool,
    /// For each log in a frame, that count.
    positions: Vec<u32>,
    pub(crate) recorder: Recorder,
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
        self.recorder.enter(FrameId(id));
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
        self.recorder.exit(id);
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
            let Trace { tx, coverage, frames, logs, bytes, .. } = &mut self.trace;
            let (frames, logs, bytes) = (frames.clone(), logs.clone(), bytes.clone());
            Trace {
                tx: mem::take(tx),
                coverage: *coverage,
                frames,
                logs,
                bytes,
                execution: self.recorder.finish(),
            }
        });
        self.clear();
        built
    }

    /// Fails if the inputs, outputs and logs so far are past [`Limits::record_bytes`]. A source
    /// that can make much data from little asks as it goes.
    pub fn check_size(&self) -> Result<(), Error> {
        self.limits.check(Limit::RecordBytes, self.trace.bytes.len())
    }

    /// Drops a half-built trace.
    pub fn clear(&mut self) {
        let Trace { tx, coverage, frames, logs, bytes, .. } = &mut self.trace;
        (*tx, *coverage) = Default::default();
        frames.clear();
        logs.clear();
        bytes.clear();
        self.positions.clear();
        self.recorder.clear();
        (self.open, self.unordered) = (None, false);
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.limits
    }

    /// [`log`](Self::log), with the frame's context as the emitter, which a creation learns late.
    pub(crate) fn log_of_frame(&mut self, topics: &[B256], data: &[u8]) -> Result<(), Error> {
        let log = self.store_log(Address::ZERO, topics, data);
        self.push_log(LogData { address: None, ..log })
    }

    pub(crate) fn push_log(&mut self, mut log: LogData) -> Result<(), Error> {
        self.limits.check(Limit::Logs, self.trace.logs.len() + 1)?;
        log.frame = self.open.map(FrameId);
        log.after = log.frame.map_or(0, |_| self.trace.frames.len() as u32);
        log.block = self.recorder.current();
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
        self.check_size()
    }

    fn normalise(&mut self) {
        self.trace.coverage.call_data = !self.trace.frames.is_empty();
        self.trace.infer_delegate_calls();
        if self.unordered {
            self.trace.order_logs(&self.positions);
        }
        self.trace.settle();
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

    pub(crate) fn is_create(&self) -> bool {
        self.trace.frames[self.id.index()].kind.is_create()
    }

    fn data(&mut self) -> &mut FrameData {
        &mut self.trace.frames[self.id.index()]
    }
}
