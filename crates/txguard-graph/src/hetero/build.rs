//! From a trace to its graph.

use foldhash::HashMap;
use heck::ToSnakeCase;
use txguard_trace::{
    Address, Allowance, Asset, B256, CallKind, Execution, Flows, FrameId, Names, Selector, Trace,
};

use super::{
    Detail, EdgeKind, Hetero, NodeKind, Table,
    accounts::Accounts,
    table::{EDGE_FEATURES, count, magnitude},
};

const JUMPI: u8 = 0x57;

/// A node, before the nodes of all kinds are numbered together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum End {
    Account(u32),
    Log(u32),
    Block(u32),
}

/// What an edge is about, which gives it its name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Function(Selector),
    Token(Address),
}

/// Edges that agree on all this are one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Link {
    kind: EdgeKind,
    ends: [End; 2],
    subject: Option<Subject>,
    failed: bool,
}

#[derive(Clone, Copy, Default)]
struct Measures {
    /// When it first occurs, from 0 to 1.
    order: f32,
    times: f64,
    amount: f64,
    /// That amount over its asset's largest transfer.
    share: f64,
    depth: u32,
    /// The most frames that ran within it.
    below: u32,
    /// A call re-enters, a jump is conditional, or an approval covers a whole collection.
    special: bool,
}

impl Measures {
    fn features(&self, failed: bool) -> [f32; EDGE_FEATURES] {
        [
            self.order,
            count(self.times - 1.0),
            magnitude(self.amount),
            count(self.share),
            count(self.depth),
            count(self.below),
            self.special.into(),
            failed.into(),
        ]
    }
}

struct Builder<'t> {
    trace: &'t Trace,
    accounts: Accounts,
    events: Vec<Option<B256>>,
    edges: Vec<(Link, Measures)>,
    places: HashMap<Link, usize>,
}

pub(super) fn graph(trace: &Trace, flows: &Flows, names: &Names, detail: Detail) -> Hetero {
    let execution = trace.execution().filter(|_| detail == Detail::BasicBlocks);
    let (events, edges, places) = Default::default();
    let mut builder = Builder { trace, accounts: Accounts::new(trace), events, edges, places };
    builder.add_calls();
    builder.add_flows(flows);
    builder.add_logs(execution.is_some());
    if let Some(execution) = execution {
        builder.add_control_flow(execution);
    }
    builder.finish(names, execution)
}

impl Builder<'_> {
    fn add(&mut self, link: Link, new: Measures) {
        let place = *self.places.entry(link).or_insert(self.edges.len());
        let Some((_, all)) = self.edges.get_mut(place) else {
            return self.edges.push((link, new));
        };
        all.times += new.times;
        all.amount += new.amount;
        all.share += new.share;
        (all.depth, all.below) = (all.depth.max(new.depth), all.below.max(new.below));
        all.special |= new.special;
    }

    /// One occurrence, in this frame.
    fn within(&self, frame: Option<FrameId>) -> Measures {
        let frame = frame.and_then(|id| self.trace.frame(id));
        let place = frame.map_or(0, |frame| frame.id().index());
        Measures {
            order: place as f32 / self.trace.frames().len().max(1) as f32,
            times: 1.0,
            depth: frame.map_or(0, |frame| frame.depth() as u32),
            ..Measures::default()
        }
    }

    fn between(&mut self, addresses: [Address; 2]) -> [End; 2] {
        addresses.map(|address| End::Account(self.accounts.place(address)))
    }

    fn add_calls(&mut self) {
        // Some sources leave precompiles out, so all do here.
        for frame in
            self.trace.frames().filter(|frame| frame.depth() == 0 || !frame.is_precompile())
        {
            let kind = match frame.kind() {
                _ if frame.depth() == 0 => EdgeKind::Transaction,
                CallKind::Call | CallKind::System => EdgeKind::Call,
                CallKind::StaticCall => EdgeKind::StaticCall,
                CallKind::DelegateCall | CallKind::CallCode => EdgeKind::DelegateCall,
                CallKind::Create | CallKind::Create2 => EdgeKind::Create,
                CallKind::SelfDestruct => EdgeKind::SelfDestruct,
            };
            let (ends, special) = self.accounts.enter(frame);
            let subject = frame.selector().map(Subject::Function);
            let (amount, below) = (frame.value().into(), frame.subtree().len() as u32 - 1);
            self.add(
                Link { kind, ends: ends.map(End::Account), subject, failed: frame.reverted() },
                Measures { amount, below, special, ..self.within(Some(frame.id())) },
            );
        }
    }

    fn add_flows(&mut self, flows: &Flows) {
        self.accounts.settle(flows);
        for transfer in flows.transfers() {
            let kind = match transfer.asset {
                Asset::Native => EdgeKind::CoinTransfer,
                Asset::Erc20 { .. } => EdgeKind::TokenTransfer,
                Asset::Erc721 { .. } | Asset::Erc1155 { .. } => EdgeKind::NftTransfer,
            };
            let (ends, amount) =
                (self.between([transfer.from, transfer.to]), transfer.amount.into());
            let share = self.accounts.share(transfer.asset, amount);
            let subject = transfer.asset.token().map(Subject::Token);
            self.add(
                Link { kind, ends, subject, failed: false },
                Measures { amount, share, ..self.within(transfer.frame) },
            );
        }
        for approval in flows.approvals() {
            let ends = self.between([approval.owner, approval.spender]);
            let (amount, special) = match approval.allowance {
                Allowance::Amount(amount) => (amount.into(), false),
                Allowance::Item(_) => (1.0, false),
                Allowance::All(granted) => (0.0, granted),
            };
            let subject = Some(Subject::Token(approval.token));
            self.add(
                Link { kind: EdgeKind::Approval, ends, subject, failed: false },
                Measures { amount, special, ..self.within(approval.frame) },
            );
        }
    }

    fn add_logs(&mut self, from_blocks: bool) {
        let (mut events, total) = (HashMap::default(), self.trace.logs().len());
        for log in self.trace.logs() {
            let event = *events.entry(log.signature()).or_insert_with(|| {
                self.events.push(log.signature());
                self.events.len() as u32 - 1
            });
            self.accounts.get(log.address()).has_code = true;
            let emitter = match log.block().filter(|_| from_blocks) {
                Some(block) => End::Block(block.index() as u32),
                None => End::Account(self.accounts.place(log.address())),
            };
            let (ends, order) =
                ([emitter, End::Log(event)], log.id().index() as f32 / total as f32);
            self.add(
                Link { kind: EdgeKind::Emit, ends, subject: None, failed: false },
                Measures { order, ..self.within(None) },
            );
        }
    }

    fn add_control_flow(&mut self, execution: &Execution) {
        let trace = self.trace;
        for (frame, block) in
            execution.entries().iter().filter_map(|&(id, block)| Some((trace.frame(id)?, block)))
        {
            let contract = End::Account(self.accounts.place(frame.to().unwrap_or_default()));
            let ends = [contract, End::Block(block.index() as u32)];
            let subject = frame.selector().map(Subject::Function);
            self.add(
                Link { kind: EdgeKind::Select, ends, subject, failed: false },
                self.within(Some(frame.id())),
            );
        }
        let conditional: Vec<_> =
            execution.blocks().map(|block| block.opcodes().last() == Some(JUMPI)).collect();
        for (place, jump) in execution.jumps().iter().enumerate() {
            let ends = [jump.from, jump.to].map(|block| End::Block(block.index() as u32));
            let measures = Measures {
                order: place as f32 / execution.jumps().len() as f32,
                times: jump.times as f64,
                special: conditional[jump.from.index()],
                ..Measures::default()
            };
            // The execution has merged them already.
            self.edges.push((
                Link { kind: EdgeKind::Jump, ends, subject: None, failed: false },
                measures,
            ));
        }
    }

    fn finish(self, names: &Names, execution: Option<&Execution>) -> Hetero {
        let (accounts, events) = (self.accounts.all.len() as u32, self.events.len() as u32);
        let number = |end| match end {
            End::Account(place) => place,
            End::Log(place) => accounts + place,
            End::Block(place) => accounts + events + place,
        };
        let ends: Vec<_> = self.edges.iter().map(|(link, _)| link.ends.map(number)).collect();

        let (mut edges, mut named) = (Table::default(), HashMap::default());
        for (link, measures) in &self.edges {
            let name = link.subject.and_then(|subject| {
                let name = || match subject {
                    Subject::Function(selector) => names.function(selector),
                    Subject::Token(token) => names.token(token),
                };
                *named.entry(subject).or_insert_with(|| Some(edges.add_name(words(name()?))))
            });
            edges.push(link.kind.first_column(), measures.features(link.failed), name);
        }

        let blocks = execution.map_or(0, |execution| execution.blocks().len());
        let mut degrees = vec![[0_u32; 2]; (accounts + events) as usize + blocks];
        for &[from, to] in &ends {
            degrees[to as usize][0] += 1;
            degrees[from as usize][1] += 1;
        }
        let (mut nodes, mut degrees) = (Table::default(), degrees.iter().map(|two| two.map(count)));
        for (account, degrees) in self.accounts.all.iter().zip(&mut degrees) {
            let features = degrees.into_iter().chain(account.features());
            nodes.push(account.kind().first_column(), features, None);
        }
        for (topic, degrees) in self.events.iter().zip(&mut degrees) {
            let name = topic.and_then(|topic| names.event(topic));
            let name = name.map(|name| nodes.add_name(words(name)));
            nodes.push(NodeKind::Log.first_column(), degrees, name);
        }
        for (block, degrees) in execution.into_iter().flat_map(Execution::blocks).zip(degrees) {
            let mut counts = [0_u32; 256];
            block.opcodes().for_each(|opcode| counts[usize::from(opcode)] += 1);
            let counts = counts.iter().copied().map(count);
            nodes.push(NodeKind::Block.first_column(), degrees.into_iter().chain(counts), None);
        }
        Hetero { nodes, edges, ends }
    }
}

/// A signature's or a token's name as lower-case words.
pub fn words(name: &str) -> String {
    let name: String = name.chars().take_while(|&letter| letter != '(').take(128).collect();
    name.to_snake_case().replace('_', " ")
}
