use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashMap;

use crate::{B256, Error, Trace};

/// Receipts from files of their own, for [`Inputs`](super::Inputs) to join to its traces: by hash,
/// or as they are where there is one of each.
#[derive(Debug, Default)]
pub struct Receipts {
    /// Each with whether a trace has taken it.
    by_hash: HashMap<B256, (Trace, AtomicBool)>,
    nameless: usize,
}

impl Receipts {
    /// Adds a receipt, as the readers give it.
    pub fn add(&mut self, receipt: Trace) {
        match receipt.tx.hash {
            Some(hash) => _ = self.by_hash.insert(hash, (receipt, AtomicBool::new(false))),
            None => self.nameless += 1,
        }
    }

    /// How many have been joined to a trace so far, and how many there are.
    pub fn joined(&self) -> (usize, usize) {
        let joined = self.by_hash.values().filter(|(_, taken)| taken.load(Ordering::Relaxed));
        (joined.count(), self.by_hash.len() + self.nameless)
    }

    pub(super) fn lone(&self) -> Option<&Trace> {
        let (receipt, _) = self.by_hash.values().next()?;
        (self.by_hash.len() + self.nameless == 1).then_some(receipt)
    }

    pub(super) fn join(&self, trace: &mut Trace) -> Result<(), Error> {
        let Some((receipt, taken)) = trace.tx.hash.and_then(|hash| self.by_hash.get(&hash)) else {
            return Ok(());
        };
        taken.store(true, Ordering::Relaxed);
        trace.join_receipt(receipt)
    }
}
