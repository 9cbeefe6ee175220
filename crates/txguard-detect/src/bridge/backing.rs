//! Whether a deposit is backed by a lock or a burn of that asset and amount.

use foldhash::{HashMap, HashSet};
use txguard_trace::{Address, Asset, Frame, Transfer, U256};

use super::{Kind, MALICIOUS, SUSPICIOUS, Sighting};
use crate::{Context, Finding};

/// A token may take this much in fees on the way.
const LEAST_SHARE: f64 = 0.7;
/// Each costs a pass over the transfers. Honest transactions have one or two.
const MOST_CLAIMS: usize = 64;

/// All that one contract claims of one token by one event, so that one lock cannot back two.
struct Claim<'a> {
    first: Sighting<'a>,
    token: Option<Address>,
    amount: Option<f64>,
    /// The frames from the first claim's call to the last one's end.
    frames: Option<std::ops::Range<usize>>,
}

pub(super) fn check(
    context: &Context<'_>,
    sightings: &[Sighting<'_>],
    created: &HashSet<Address>,
) -> Option<(f64, Finding)> {
    let (mut claims, mut places) = (Vec::<Claim<'_>>::new(), HashMap::default());
    for &sighting in sightings.iter().filter(|sighting| sighting.known.event.kind == Kind::Lock) {
        let (token, amount) = sighting.known.claim(sighting.log);
        let frames = call_of(sighting).map(Frame::subtree);
        let place = *places
            .entry((sighting.log.address(), sighting.log.signature(), token))
            .or_insert(claims.len());
        match claims.get_mut(place) {
            None => {
                claims.push(Claim { first: sighting, token, amount: amount.map(f64::from), frames })
            }
            Some(claim) => {
                claim.amount =
                    claim.amount.zip(amount).map(|(sum, amount)| sum + f64::from(amount));
                claim.frames = claim
                    .frames
                    .take()
                    .zip(frames)
                    .map(|(a, b)| a.start.min(b.start)..a.end.max(b.end));
            }
        }
    }
    if claims.len() > MOST_CLAIMS {
        return Some((
            SUSPICIOUS,
            claims[0].first.finding(
                "fake-lock",
                "among more deposits of different assets than can be checked",
            ),
        ));
    }
    claims
        .iter()
        .filter_map(|claim| claim.check(context, created))
        .max_by(|a, b| a.0.total_cmp(&b.0))
}

/// The outermost call into the emitter, if the trace says for sure where the log was emitted.
fn call_of(sighting: Sighting<'_>) -> Option<Frame<'_>> {
    let frame = sighting.log.frame()?;
    frame
        .ancestors()
        .filter(|frame| frame.context() == Some(sighting.log.address()))
        .last()
        .or(Some(frame))
}

impl Claim<'_> {
    fn check(&self, context: &Context<'_>, created: &HashSet<Address>) -> Option<(f64, Finding)> {
        let (trace, emitter) = (context.trace(), self.first.log.address());
        let is_depositor = |account: Address| {
            account != emitter && (Some(account) == trace.tx().sender || created.contains(&account))
        };
        // What each account took in, of each asset, during the call or for the bridge.
        let mut held = HashMap::<(Asset, Address), f64>::default();
        for &Transfer { asset, from, to, amount, frame, .. } in context.flows().transfers() {
            let during = self
                .frames
                .as_ref()
                .zip(frame)
                .is_none_or(|(frames, frame)| frames.contains(&frame.index()));
            if (during || to == emitter || to == Address::ZERO) && !is_depositor(to) && from != to {
                *held.entry((asset, to)).or_default() += f64::from(amount);
            } else if during && from != Address::ZERO {
                // What goes back was never locked.
                *held.entry((asset, from)).or_default() -= f64::from(amount);
            }
        }
        let locks = || {
            held.iter()
                .filter(|(_, amount)| **amount > 0.0)
                .map(|(&(asset, _), &amount)| (asset, amount))
        };
        let named = self.token.map(|token| {
            if token == Address::ZERO || token == Address::repeat_byte(0xee) {
                Asset::Native
            } else {
                Asset::Erc20 { token }
            }
        });
        // A bridge may name the wrapped coin and take the coin, or the reverse.
        let same_coin = |asset: Asset| {
            let price =
                |asset| context.prices().get(trace.tx().chain_id, asset).map(|price| &price.symbol);
            asset == Asset::Native
                || price(asset)
                    .zip(price(Asset::Native))
                    .is_some_and(|(wrapped, coin)| wrapped.strip_prefix('W') == Some(coin))
        };
        let could_be_coin = named.is_none_or(|named| {
            same_coin(named)
                || context
                    .prices()
                    .get(trace.tx().chain_id, Asset::Native)
                    .is_none_or(|coin| Some(coin.chain) != trace.tx().chain_id)
        });
        let fits = |asset: Asset| {
            named.is_none_or(|named| named.token() == asset.token())
                || (could_be_coin && same_coin(asset))
        };
        let locked = locks()
            .filter(|&(asset, _)| fits(asset))
            .map(|(asset, amount)| if asset.is_fungible() { amount } else { f64::INFINITY })
            .fold(0.0, f64::max);

        let backed = match self.amount {
            Some(amount) => locked >= LEAST_SHARE * amount,
            None => locks().any(|(asset, amount)| {
                fits(asset) && (asset != Asset::Native || self.is_asked_for(amount))
            }),
        };
        if backed || (could_be_coin && !trace.coverage().values) {
            return None;
        }
        let describe = |amount| {
            named.map_or_else(
                || format!("{amount:.3e} units"),
                |asset| context.prices().describe(trace.tx().chain_id, asset, amount),
            )
        };
        let what = match self.amount {
            Some(amount) if locked > 0.0 => {
                format!("of {}, but only {} is locked or burnt", describe(amount), describe(locked))
            }
            Some(amount) => format!("of {}, but none is locked or burnt", describe(amount)),
            None => "but nothing is locked or burnt".into(),
        };
        // Where the event does not name its token, whatever did move may be it, in other units.
        let in_doubt = named.is_none() && locks().any(|(asset, _)| asset != Asset::Native);
        Some((
            if in_doubt { SUSPICIOUS } else { MALICIOUS },
            self.first.finding("fake-lock", &what),
        ))
    }

    /// Whether coin that was paid is the deposit, and not only the bridge's fee: then the call
    /// or the event holds about that amount.
    fn is_asked_for(&self, paid: f64) -> bool {
        let arguments = self.first.frame.into_iter().flat_map(|frame| frame.arguments().iter());
        let mut numbers = arguments
            .chain(self.first.log.data().iter())
            .map(|word| f64::from(U256::from_be_bytes(*word)));
        numbers.any(|number| (0.1 * paid..=paid / LEAST_SHARE).contains(&number))
    }
}
