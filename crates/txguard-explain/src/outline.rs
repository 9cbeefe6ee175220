//! The call tree as lines, with what repeats or only reads folded away.

use std::hash::BuildHasher;

use foldhash::{HashMap, quality::FixedState};
use txguard_trace::{Asset, B256, CallKind, Frame, FrameId, U256, abi::Words};

use crate::{Explanation, printable};

pub(crate) struct Line {
    pub(crate) depth: usize,
    /// None for a note on what is folded.
    pub(crate) frame: Option<Shown>,
    pub(crate) text: String,
}

pub(crate) struct Shown {
    pub(crate) id: FrameId,
    pub(crate) quiet: bool,
    /// The numbers of the findings that cite it, from 1.
    pub(crate) findings: Vec<usize>,
}

/// The most calls in one round of a loop that is looked for.
const LONGEST_ROUND: usize = 24;

enum Task<'t> {
    Show(Frame<'t>, usize),
    Note(Line),
}

impl Explanation<'_> {
    /// A frame that a finding cites is never folded away.
    pub(crate) fn outline(&self) -> Vec<Line> {
        let mut citations = HashMap::<_, Vec<_>>::default();
        for (number, finding) in (1..).zip(&self.report.findings) {
            finding
                .frames
                .iter()
                .for_each(|&frame| citations.entry(frame).or_default().push(number));
        }
        // Equal shapes make the same calls in the same order. A cited frame's is like no other.
        let (mut shapes, mut cited) =
            (vec![0; self.trace.frames().len()], vec![false; self.trace.frames().len()]);
        for frame in self.trace.frames().rev() {
            let (index, own) = (frame.id().index(), citations.contains_key(&frame.id()));
            let inside: Vec<_> = frame.children().map(|child| shapes[child.id().index()]).collect();
            let callee = frame.to().filter(|to| !self.created.contains(to));
            shapes[index] = FixedState::default().hash_one((
                frame.kind(),
                callee,
                frame.selector(),
                frame.failure(),
                inside,
                own.then_some(index),
            ));
            cited[index] = own || frame.children().any(|child| cited[child.id().index()]);
        }

        let (mut lines, mut tasks) =
            (Vec::new(), Vec::from_iter(self.trace.root().map(|root| Task::Show(root, 0))));
        while let Some(task) = tasks.pop() {
            let (frame, mut depth) = match task {
                Task::Show(frame, depth) => (frame, depth),
                Task::Note(line) => {
                    lines.push(line);
                    continue;
                }
            };
            let findings = citations.remove(&frame.id()).unwrap_or_default();
            let is_read = frame.kind() == CallKind::StaticCall;
            let is_proxy_hop = frame.kind().is_delegate()
                && frame.parent().is_some_and(|parent| parent.input() == frame.input());
            if !is_proxy_hop || !findings.is_empty() {
                let shown = Shown { id: frame.id(), quiet: is_read || frame.reverted(), findings };
                lines.push(Line { depth, frame: Some(shown), text: self.call(frame) });
                depth += 1;
            }
            if !is_read || cited[frame.id().index()] {
                let start = tasks.len();
                fold(&frame.children().collect::<Vec<_>>(), &shapes, depth, &mut tasks);
                tasks[start..].reverse();
            }
        }
        lines
    }

    fn call(&self, frame: Frame<'_>) -> String {
        let callee = frame.to().map_or("nobody".into(), |to| self.account(to));
        let mut text = match (frame.kind(), frame.selector()) {
            (CallKind::Create | CallKind::Create2, _) => format!("create {callee}"),
            (CallKind::SelfDestruct, _) => format!("self-destruct to {callee}"),
            (_, None) => callee,
            (kind, Some(selector)) => {
                let function = self
                    .names
                    .function(selector)
                    .map_or(selector.to_string(), |name| self.decode(name, frame.arguments()));
                format!("{}{callee}.{function}", if kind.is_delegate() { "delegate " } else { "" })
            }
        };
        if !frame.value().is_zero() {
            text += &format!(" with {}", self.amount(Asset::Native, frame.value().into()));
        }
        if let Some(failure) = frame.failure() {
            text += &format!(
                " [{}]",
                frame.revert_reason().map_or(failure.message().into(), |reason| format!(
                    "reverted: {:.200}",
                    printable(reason)
                ))
            );
        }
        text
    }

    /// A function's name with its leading plain arguments.
    fn decode(&self, signature: &str, words: Words<'_>) -> String {
        let (name, types) =
            signature.trim_end_matches(')').split_once('(').unwrap_or((signature, ""));
        let argument = |(index, kind): (usize, &str)| match (kind, words.uint(index)?) {
            ("address", _) => words.address(index).map(|address| self.account(address)),
            ("bool", value) => Some((!value.is_zero()).to_string()),
            (_, value) if !kind.starts_with("uint") || kind.ends_with(']') => {
                (kind == "bytes32").then(|| format!("{:#}", B256::from(value)))
            }
            (_, U256::MAX) => Some("max".into()),
            (_, value) => Some(if value.bit_len() < 30 {
                value.to_string()
            } else {
                format!("{:.3e}", f64::from(value))
            }),
        };
        let types: Vec<_> = types.split_terminator(',').collect();
        let mut arguments: Vec<_> = types.iter().copied().enumerate().map_while(argument).collect();
        arguments.extend((arguments.len() < types.len()).then(|| "…".into()));
        format!("{:.100}({})", printable(name), arguments.join(", "))
    }
}

/// Queues sibling calls, showing only the first round of each loop among them.
fn fold<'t>(calls: &[Frame<'t>], shapes: &[u64], depth: usize, tasks: &mut Vec<Task<'t>>) {
    let shapes: Vec<_> = calls.iter().map(|call| shapes[call.id().index()]).collect();
    let mut next = 0;
    while next < calls.len() {
        let rest = &shapes[next..];
        let repeats = |length: usize| {
            rest.chunks_exact(length).skip(1).take_while(|round| **round == rest[..length]).count()
        };
        let found = (1..=LONGEST_ROUND.min(rest.len()))
            .map(|length| (length, repeats(length)))
            .max_by_key(|&(length, again)| length * again);
        let (length, again) = found.filter(|&(length, again)| length * again > 1).unwrap_or((1, 0));
        tasks.extend(calls[next..][..length].iter().map(|&call| Task::Show(call, depth)));
        if again > 0 {
            let (what, times) = (
                if length == 1 { "that call".into() } else { format!("those {length} calls") },
                if again == 1 { "once more".into() } else { format!("{again} more times") },
            );
            tasks
                .push(Task::Note(Line { depth, frame: None, text: format!("… {what} {times}") }));
        }
        next += length * (1 + again);
    }
}
