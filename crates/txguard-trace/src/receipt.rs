//! Logs that come from a receipt: joining them to the calls, and guessing their frames.

use std::collections::VecDeque;

use alloy_primitives::Address;
use foldhash::HashMap;

use crate::{
    CallKind, Error, Frame, FrameId, Limit, Limits, Trace, flows::transfer_parties, log::LogData,
};

impl Trace {
    /// Adds the logs, status and block of the transaction's receipt, which the readers give as a
    /// trace without frames. Logs that the frames already hold keep their places.
    ///
    /// # Errors
    ///
    /// [`Error::ForeignReceipt`] if the two name different hashes. The trace is then unchanged.
    pub fn join_receipt(&mut self, receipt: &Self) -> Result<(), Error> {
        let (tx, other) = (&mut self.tx, &receipt.tx);
        if tx.hash.zip(other.hash).is_some_and(|(a, b)| a != b) {
            return Err(Error::ForeignReceipt);
        }
        let widest = Limits { record_bytes: usize::MAX, ..Limits::default() };
        widest.check(Limit::RecordBytes, self.bytes.len() + receipt.bytes.len())?;
        tx.hash = tx.hash.or(other.hash);
        tx.block_number = tx.block_number.or(other.block_number);
        tx.index = tx.index.or(other.index);
        tx.sender = tx.sender.or(other.sender);
        tx.success = other.success.or(tx.success);
        let same = self.logs().map(|log| log.content()).eq(receipt.logs().map(|log| log.content()));
        if !self.coverage.logs && self.logs.len() == receipt.logs.len() {
            // Struct logs without memory place the logs, and only lack their data.
            for (index, log) in receipt.logs().enumerate() {
                let (topics, data) = (self.store(log.topics().0), self.store(log.data().0));
                self.logs[index] =
                    LogData { address: Some(log.address()), topics, data, ..self.logs[index] };
            }
        } else if !same && receipt.logs.len() >= self.logs.len() {
            self.take_logs(receipt);
        }
        self.coverage.logs |= receipt.coverage.logs;
        self.settle();
        Ok(())
    }

    /// Takes the hash of a receipt that came alone with this trace: the two replies about one
    /// transaction need no hash to belong together.
    pub(crate) fn pair_with(&mut self, receipt: &Self) {
        if self.tx.sender.zip(receipt.tx.sender).is_none_or(|(own, other)| own == other) {
            self.tx.hash = self.tx.hash.or(receipt.tx.hash);
        }
    }

    /// Replaces the logs with the receipt's, which has them all and in their true order.
    fn take_logs(&mut self, receipt: &Self) {
        let mut placed = HashMap::<_, VecDeque<LogData>>::default();
        for log in self.logs() {
            placed.entry(log.content()).or_default().push_back(*log.data);
        }
        let mut last = 0;
        let matches: Vec<_> = receipt
            .logs()
            .map(|log| {
                // A place that contradicts the receipt's order was a guess.
                let twin =
                    placed.get_mut(&log.content())?.pop_front().filter(|t| t.after >= last)?;
                last = twin.after;
                Some(twin)
            })
            .collect();
        self.logs.clear();
        for (log, twin) in receipt.logs().zip(matches) {
            let log = twin.unwrap_or_else(|| {
                let (topics, data) = (self.store(log.topics().0), self.store(log.data().0));
                LogData { address: Some(log.address()), topics, data, ..LogData::default() }
            });
            self.logs.push(log);
        }
    }

    /// The frame of each log: the recorded one, or else the likeliest, which is a frame in the
    /// emitter's context that fits the order of the logs. Linear in frames and logs.
    pub fn emitters(&self) -> Vec<Option<FrameId>> {
        if self.logs.iter().all(|log| log.frame.is_some()) {
            return self.logs.iter().map(|log| log.frame).collect();
        }
        let mut candidates = Candidates::of(self);
        self.logs()
            .map(|log| {
                let frame = log
                    .frame()
                    .or_else(|| candidates.pick(log.address(), transfer_parties(log)))?;
                candidates.reached = candidates.reached.max(frame.id().index());
                Some(frame.id())
            })
            .collect()
    }
}

/// The frames that could have emitted a log, by contract.
struct Candidates<'t> {
    by_context: HashMap<Address, Calls<'t>>,
    /// Calls of `transfer` and `transferFrom`, by token, payer and payee.
    transfers: HashMap<[Address; 3], VecDeque<Frame<'t>>>,
    /// The latest frame known to have been entered.
    reached: usize,
}

#[derive(Default)]
struct Calls<'t> {
    /// Entered by now, innermost last. Some may have returned.
    entered: Vec<Frame<'t>>,
    later: VecDeque<Frame<'t>>,
}

impl<'t> Candidates<'t> {
    fn of(trace: &'t Trace) -> Self {
        let mut all =
            Self { by_context: HashMap::default(), transfers: HashMap::default(), reached: 0 };
        let writes = |frame: &Frame<'_>| frame.kind() == CallKind::Call || frame.kind().is_create();
        for frame in trace.frames().filter(|frame| !frame.reverted() && writes(frame)) {
            let Some(context) = frame.context() else { continue };
            match crate::flows::called_transfer(frame) {
                Some(t) => {
                    all.transfers.entry([context, t.from, t.to]).or_default().push_back(frame)
                }
                None if crate::flows::is_token_read(frame) => continue,
                None => {}
            }
            all.by_context.entry(context).or_default().later.push_back(frame);
        }
        all
    }

    fn pick(&mut self, emitter: Address, parties: Option<(Address, Address)>) -> Option<Frame<'t>> {
        let reached = self.reached;
        let running = |frame: &Frame<'_>| frame.subtree().end > reached;
        if let Some(calls) =
            parties.and_then(|(from, to)| self.transfers.get_mut(&[emitter, from, to]))
        {
            while let Some(frame) = calls.pop_front() {
                if running(&frame) {
                    return Some(frame);
                }
            }
        }
        let Calls { entered, later } = self.by_context.get_mut(&emitter)?;
        while let Some(frame) = later.pop_front_if(|frame| frame.id().index() <= reached) {
            entered.push(frame);
        }
        while entered.len() > 1 && entered.pop_if(|frame| !running(frame)).is_some() {}
        entered
            .last()
            .copied()
            .filter(running)
            .or(later.front().copied())
            .or(entered.last().copied())
    }
}
