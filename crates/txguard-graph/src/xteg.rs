//! The cross-chain transaction execution graph of BridgeGuard, section 3.2.1.

use std::fmt;

use petgraph::graph::DiGraph;
use serde::Serialize;
use txguard_trace::{Address, B256, CallKind, Frame, Selector, Trace};

use crate::Growing;

/// An xTEG. A repeated call is a parallel edge.
pub type Xteg = DiGraph<Node, Edge>;

/// A vertex of an xTEG. An address that the source omits is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Node {
    /// The sender, or an account that was paid and showed no sign of code.
    Account { address: Address },
    /// A contract's function. Its constructor and fallback have no selector.
    Function { contract: Address, selector: Option<Selector> },
    /// One contract's logs of one event.
    Event { contract: Address, signature: Option<B256> },
}

/// An operation of an xTEG.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Edge {
    /// A call of any kind, a creation or a self-destruct.
    Call(CallKind),
    /// A log.
    Emit,
}

/// Builds a trace's xTEG, with an edge for each frame and each log. Reverted calls are in it, as
/// they ran. Logs from a receipt hang on their [likeliest frames](Trace::emitters).
pub fn build(trace: &Trace) -> Xteg {
    let emitters = trace.emitters();
    let mut emits = vec![false; trace.frames().len()];
    emitters.iter().flatten().for_each(|frame| emits[frame.index()] = true);

    let mut growing = Growing::new(trace.frames().len() + trace.logs().len());
    let mut nodes = Vec::with_capacity(trace.frames().len());
    for frame in trace.frames() {
        let caller = match frame.parent() {
            Some(parent) => nodes[parent.id().index()],
            None => growing.node(Node::Account { address: frame.from().unwrap_or_default() }),
        };
        let callee = growing.node(node(frame, emits[frame.id().index()]));
        growing.graph.add_edge(caller, callee, Edge::Call(frame.kind()));
        nodes.push(callee);
    }
    for (log, frame) in trace.logs().zip(emitters) {
        let contract = log.address();
        let emitter = frame.map_or_else(
            || growing.node(Node::Function { contract, selector: None }),
            |frame| nodes[frame.index()],
        );
        let event = growing.node(Node::Event { contract, signature: log.signature() });
        growing.graph.add_edge(emitter, event, Edge::Emit);
    }
    growing.graph
}

fn node(frame: Frame<'_>, emits: bool) -> Node {
    let (address, selector) = (frame.to().unwrap_or_default(), frame.selector());
    let ran_code =
        selector.is_some() || emits || frame.kind().is_create() || frame.subtree().len() > 1;
    if ran_code {
        Node::Function { contract: address, selector }
    } else {
        Node::Account { address }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Account { address } => write!(f, "{address:#x}"),
            Self::Function { contract, selector: Some(selector) } => {
                write!(f, "{contract:#x}.{selector}")
            }
            Self::Function { contract, selector: None } => write!(f, "{contract:#x}.()"),
            Self::Event { contract, signature } => {
                write!(f, "{contract:#x} event {}", signature.unwrap_or_default())
            }
        }
    }
}

impl fmt::Display for Edge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Call(kind) => kind.name(),
            Self::Emit => "EMIT",
        })
    }
}

impl Serialize for Edge {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
