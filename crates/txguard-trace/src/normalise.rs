//! What makes one transaction the same trace from every source.

use std::cmp::Reverse;

use alloy_primitives::U256;

use crate::{CallKind, Coverage, Failure, Trace, frame::FrameData};

impl Trace {
    /// Some exports write every call as `CALL`. One whose own calls come from its caller ran in
    /// the caller's context, which proves it; in such a trace, a call that only repeats its
    /// parent's data is a proxy's too.
    pub(crate) fn infer_delegate_calls(&mut self) {
        let frames = &self.frames;
        let proven = |child: &FrameData| {
            let parent = &frames[child.parent as usize];
            (child.depth > 1 && child.kind != CallKind::System && parent.kind == CallKind::Call)
                && (child.from.is_some() && child.from == parent.from && child.from != parent.to)
        };
        let told_apart = |f: &FrameData| f.kind == CallKind::StaticCall || f.kind.is_delegate();
        let flattened = !frames.iter().any(told_apart) && frames.iter().any(proven);
        self.coverage.call_kinds = !flattened && !frames.is_empty();
        if !flattened {
            return;
        }
        let forwards = |frame: &FrameData| {
            let input = self.slice(frame.input);
            input.len() >= 4 && input == self.slice(frames[frame.parent as usize].input)
        };
        let delegates: Vec<_> = (1..frames.len())
            .filter(|&id| {
                let frame = &frames[id];
                let first_child = frames.get(id + 1).filter(|_| frame.end as usize > id + 1);
                frame.kind == CallKind::Call && first_child.map_or_else(|| forwards(frame), proven)
            })
            .collect();
        for id in delegates {
            self.frames[id].kind = CallKind::DelegateCall;
        }
    }

    /// Turns each log's count of earlier sibling calls into its place in the whole trace.
    pub(crate) fn order_logs(&mut self, positions: &[u32]) {
        let Self { frames, logs, .. } = self;
        // A frame lists its logs together, so a cursor over its children serves them all.
        let (mut owner, mut children) = (None, Vec::new());
        for (log, &position) in logs.iter_mut().zip(positions) {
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
                // Some tracers show the code that could not be stored.
                if frame.failure != Some(Failure::Reverted) {
                    frame.output = Default::default();
                }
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
