//! Cross-chain bridges: what must hold within one transaction, and between two chains.

mod backing;
mod events;
mod reconcile;

use std::sync::Arc;

use foldhash::HashSet;
use txguard_trace::{Address, CallKind, Frame, Log, Trace};

use self::events::{BUILTIN, Known, Table};
pub use self::{
    events::{Event, Kind, Side},
    reconcile::{Crossing, Outcome, reconcile},
};
use crate::{Assessment, Context, Detector, Error, Finding};

/// The `bridge` detector. It needs no training: from a table of bridges' events, it checks that
/// a deposit is backed by a lock or a burn and comes from the bridge itself, and that a release
/// is not driven by a throwaway contract.
#[derive(Clone, Debug, Default)]
pub struct Bridge {
    added: Arc<Table>,
}

const SUSPICIOUS: f64 = 0.7;
const MALICIOUS: f64 = 0.95;

/// A bridge's event in a transaction.
#[derive(Clone, Copy)]
struct Sighting<'a> {
    known: &'a Known,
    log: Log<'a>,
    frame: Option<Frame<'a>>,
}

impl Bridge {
    /// The detector with these events beside the built-in ones, which they override.
    pub fn with_events(events: &[Event]) -> Result<Self, Error> {
        Ok(Self {
            added: Arc::new(events.iter().cloned().map(Known::new).collect::<Result<_, _>>()?),
        })
    }

    /// Whether a transaction is a deposit or a withdrawal, going by its first bridge event.
    pub fn side(&self, trace: &Trace) -> Option<Side> {
        let kind = trace.logs().find_map(|log| self.find(log))?.event.kind;
        Some(if kind == Kind::Release { Side::Withdrawal } else { Side::Deposit })
    }

    fn find(&self, log: Log<'_>) -> Option<&Known> {
        let signature = log.signature()?;
        self.added.get(&signature).or_else(|| BUILTIN.get(&signature))
    }
}

impl Detector for Bridge {
    fn name(&self) -> &str {
        "bridge"
    }

    fn inspect(&self, context: &Context<'_>) -> Assessment {
        let trace = context.trace();
        if self.side(trace).is_none() {
            return Assessment::default();
        }
        let sighting = |(log, frame): (_, Option<_>)| {
            Some(Sighting {
                known: self.find(log)?,
                log,
                frame: frame.and_then(|id| trace.frame(id)),
            })
        };
        let sightings: Vec<_> = trace.logs().zip(trace.emitters()).filter_map(sighting).collect();

        let live = || trace.frames().filter(|frame| !frame.reverted());
        let created: HashSet<_> =
            live().filter(|frame| frame.kind().is_create()).filter_map(Frame::to).collect();
        let destroyed =
            live().filter(|frame| frame.kind() == CallKind::SelfDestruct).filter_map(Frame::from);
        let throwaways: HashSet<_> =
            destroyed.filter(|address| created.contains(address)).collect();

        let mut found = Vec::new();
        found.extend(
            sightings.iter().find_map(|sighting| impostor(sighting, &created, &throwaways)),
        );
        found.extend(backing::check(context, &sightings, &created));
        if !throwaways.is_empty() {
            found.extend(sightings.iter().find_map(|sighting| throwaway(sighting, &throwaways)));
        }
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        let score = found.first().map_or(0.0, |(score, _)| *score);
        found
            .into_iter()
            .fold(Assessment::scored(score), |assessment, (_, finding)| assessment.with(finding))
    }
}

impl Sighting<'_> {
    fn finding(&self, kind: &'static str, what: &str) -> Finding {
        let (side, emitter) = (
            if self.known.event.kind == Kind::Release { "release" } else { "deposit" },
            self.log.address(),
        );
        let message =
            format!("{:#} logs a {side} as {} does, {what}", emitter.0, self.known.event.bridge);
        Finding::new(kind, message).frames(self.frame.map(Frame::id)).accounts([emitter])
    }
}

/// A deposit event that is meant for a relayer who does not check who logged it.
fn impostor(
    sighting: &Sighting<'_>,
    created: &HashSet<Address>,
    throwaways: &HashSet<Address>,
) -> Option<(f64, Finding)> {
    let (Event { kind, emitters, .. }, emitter) = (&sighting.known.event, sighting.log.address());
    if *kind == Kind::Release {
        None
    } else if throwaways.contains(&emitter) {
        Some((
            MALICIOUS,
            sighting.finding("fake-deposit", "but is made and destroyed in this very transaction"),
        ))
    } else if created.contains(&emitter) {
        Some((
            SUSPICIOUS,
            sighting.finding("fake-deposit", "but was made in this very transaction"),
        ))
    } else {
        let stranger = !emitters.is_empty() && !emitters.contains(&emitter);
        stranger.then(|| {
            (
                SUSPICIOUS,
                sighting.finding("fake-deposit", "but is not one of the bridge's contracts"),
            )
        })
    }
}

fn throwaway(sighting: &Sighting<'_>, throwaways: &HashSet<Address>) -> Option<(f64, Finding)> {
    let frame = sighting.frame.filter(|_| sighting.known.event.kind == Kind::Release)?;
    let driver = [frame]
        .into_iter()
        .chain(frame.ancestors())
        .find(|frame| frame.context().is_some_and(|own| throwaways.contains(&own)))?;
    let address = driver.context()?;
    let what =
        format!("driven by {:#}, which is made and destroyed in this transaction", address.0);
    Some((
        MALICIOUS,
        sighting.finding("unverified-withdrawal", &what).frames([driver.id()]).accounts([address]),
    ))
}
