use alloy_primitives::keccak256;
use foldhash::HashMap;
use txguard_detect::Prices;
use txguard_trace::{
    Address, B256, CallKind, Error, Flows, Frame, Log, Purpose, Step, Trace, TraceBuilder,
};

/// Another trace of what is, for a verdict, the same transaction. Training on the poorer
/// recordings keeps a model from learning the source; testing on all of them shows what it relies on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variation {
    /// The logs are in a receipt, and there is no gas.
    Receipt,
    /// As `Receipt`, and every call is written as `CALL`.
    Flat,
    /// There are no logs.
    NoLogs,
    /// There are neither logs nor values.
    Bare,
    /// As a printed trace has it: no sender, and no data for half of the uncommon functions.
    Printed,
    /// The first contract makes 200 more calls that do nothing: reads of balances, and empty
    /// calls to strangers.
    Padded,
    /// Every account but the tokens with a listed price has another address.
    Renamed,
}

impl Variation {
    /// The ways in which real sources fall short.
    pub const RECORDINGS: [Self; 5] =
        [Self::Receipt, Self::Flat, Self::NoLogs, Self::Bare, Self::Printed];

    /// The variations that bring a full recording down to this one's level of detail.
    pub fn shortfalls(trace: &Trace) -> impl Iterator<Item = Self> + use<> {
        let has = trace.coverage();
        let lacks = [
            (Self::Flat, !has.call_kinds),
            (Self::NoLogs, !has.logs),
            (Self::Bare, !has.values),
            (Self::Printed, trace.tx().sender.is_none()),
        ];
        lacks.into_iter().filter_map(|(variation, lacks)| lacks.then_some(variation))
    }

    /// The varied trace.
    pub fn apply(self, trace: &Trace) -> Result<Trace, Error> {
        let copy = Copy {
            variation: self,
            trace,
            names: if self == Self::Renamed { new_names(trace) } else { HashMap::default() },
        };
        let has_logs = trace.coverage().logs && !matches!(self, Self::NoLogs | Self::Bare);
        let in_frames =
            has_logs && trace.coverage().log_frames && !matches!(self, Self::Receipt | Self::Flat);

        let mut builder = TraceBuilder::default();
        *builder.tx() = trace.tx().clone();
        builder.tx().sender =
            trace.tx().sender.filter(|_| self != Self::Printed).map(|sender| copy.address(sender));
        for step in trace.steps() {
            match step {
                Step::Enter(frame) => copy.enter(&mut builder, frame)?,
                Step::Log(log) if in_frames => copy.log(&mut builder, log)?,
                Step::Log(_) => {}
                Step::Exit(_) => _ = builder.exit()?,
            }
        }
        if has_logs {
            builder.records_logs();
            trace.logs().filter(|_| !in_frames).try_for_each(|log| copy.log(&mut builder, log))?;
        }
        builder.finish()
    }
}

struct Copy<'t> {
    variation: Variation,
    trace: &'t Trace,
    names: HashMap<Address, Address>,
}

impl Copy<'_> {
    fn enter(&self, builder: &mut TraceBuilder, frame: Frame<'_>) -> Result<(), Error> {
        let flattened = self.variation == Variation::Flat
            && (frame.kind().is_delegate() || frame.kind() == CallKind::StaticCall);
        // A flat source repeats the value on a delegate call, as geth does.
        let sender = [frame]
            .into_iter()
            .chain(frame.ancestors())
            .find(|frame| !flattened || !frame.kind().is_delegate());
        let value = sender
            .map(Frame::value)
            .filter(|_| self.trace.coverage().values && self.variation != Variation::Bare);
        let from =
            frame.from().filter(|_| self.variation != Variation::Printed || frame.depth() > 0);
        let lost = self.variation == Variation::Printed
            && frame
                .selector()
                .is_some_and(|selector| selector[3] % 2 == 0 && Purpose::of(selector).is_none());
        let (input, output) =
            if lost { Default::default() } else { (frame.input(), frame.output()) };
        builder
            .enter(if flattened { CallKind::Call } else { frame.kind() })?
            .from(from.map(|from| self.address(from)))
            .to(frame.to().map(|to| self.address(to)))
            .value(value)
            .input(&self.bytes(input))
            .output(&self.bytes(output))
            .fail(frame.failure());
        if self.variation == Variation::Padded && frame.depth() == 0 {
            self.pad(builder, frame)
        } else {
            Ok(())
        }
    }

    fn pad(&self, builder: &mut TraceBuilder, root: Frame<'_>) -> Result<(), Error> {
        let mut tokens = self.trace.logs().map(Log::address).cycle();
        for index in 0..200_u8 {
            let stranger = Address::from_word(keccak256([index]));
            let holder = if index % 4 == 0 { root.to().unwrap_or(stranger) } else { stranger };
            let read = [&keccak256("balanceOf(address)")[..4], &holder.into_word()[..]].concat();
            match index % 2 {
                0 => builder
                    .enter(CallKind::StaticCall)?
                    .to(tokens.next().unwrap_or(stranger))
                    .input(&read)
                    .output(&[0; 32]),
                _ => builder.enter(CallKind::Call)?.to(stranger).input(&stranger[..4]),
            };
            builder.exit()?;
        }
        Ok(())
    }

    fn log(&self, builder: &mut TraceBuilder, log: Log<'_>) -> Result<(), Error> {
        let topics: Vec<_> =
            self.bytes(log.topics().0).as_chunks().0.iter().map(B256::from).collect();
        builder.log(self.address(log.address()), &topics, &self.bytes(log.data().0))
    }

    fn address(&self, address: Address) -> Address {
        self.names.get(&address).copied().unwrap_or(address)
    }

    /// The bytes with every renamed address in them replaced, at any alignment.
    fn bytes<'b>(&self, bytes: &'b [u8]) -> std::borrow::Cow<'b, [u8]> {
        let mut renamed = std::borrow::Cow::Borrowed(bytes);
        for (start, window) in
            bytes.array_windows::<20>().enumerate().take_while(|_| !self.names.is_empty())
        {
            if let Some(name) = self.names.get(&Address::from(window)) {
                renamed.to_mut()[start..][..20].copy_from_slice(name.as_slice());
            }
        }
        renamed
    }
}

fn new_names(trace: &Trace) -> HashMap<Address, Address> {
    let flows = Flows::of(trace);
    let in_frames = trace.frames().flat_map(|frame| [frame.from(), frame.to()]).flatten();
    let all =
        in_frames.chain(flows.transfers().iter().flat_map(|transfer| [transfer.from, transfer.to]));
    // An address that is mostly one byte, such as a precompile's, cannot be told from a number.
    let distinctive =
        |address: &Address| address.array_windows().filter(|[a, b]| a != b).count() > 8;
    let renamed = all.filter(|address| distinctive(address) && !Prices::builtin().lists(*address));
    renamed.map(|address| (address, Address::from_word(keccak256(address)))).collect()
}
