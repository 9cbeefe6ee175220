//! Assets that leave with nothing in return.

use foldhash::{HashMap, HashSet};
use memchr::memmem;
use txguard_detect::Finding;
use txguard_trace::{Address, Asset, Frame, Purpose, Trace, Transfer};

use super::Run;
use crate::{
    request::Intent,
    review::{Level, Review},
};

pub(super) const KIND: &str = "gives-away";
/// Dollars. Less than this in return is nothing, and less than this lost is no harm.
const TRIFLE: f64 = 1.0;
/// Each costs a search of the request.
const MOST_SOUGHT: usize = 500;

pub(super) fn is_trifle(review: &Review<'_>, asset: Asset, amount: f64) -> bool {
    amount == 0.0
        || review
            .env
            .prices
            .get(Some(review.env.chain_id), asset)
            .is_some_and(|price| price.value(amount) < TRIFLE)
}

pub(super) fn list(review: &Review<'_>, assets: impl Iterator<Item = (Asset, f64)>) -> String {
    let mut words: Vec<_> = assets
        .take(6)
        .map(|(asset, amount)| review.env.prices.describe(Some(review.env.chain_id), asset, amount))
        .collect();
    words.iter_mut().skip(5).for_each(|last| *last = "more".into());
    words.join(", ")
}

/// Whether the subject itself sends this, by a token's `transfer` or a bare payment: the signer
/// has then chosen the payee.
fn is_plain(trace: &Trace, transfer: &Transfer, subject: Address) -> bool {
    let Some(frame) = transfer.frame.and_then(|id| trace.frame(id)) else { return false };
    let call = [frame]
        .into_iter()
        .chain(frame.ancestors())
        .find(|frame| frame.from() == Some(subject) && !frame.kind().is_delegate());
    call.is_some_and(|call| match call.selector() {
        Some(selector) if transfer.asset != Asset::Native => {
            Purpose::of(selector) == Some(Purpose::Transfer) && call.to() == transfer.asset.token()
        }
        // Call data is only a note, to an account that runs no code.
        Some(_) => trace.execution().is_some_and(|execution| {
            execution.entries().iter().all(|&(entered, _)| entered != call.id())
        }),
        None => transfer.asset == Asset::Native,
    })
}

/// Whether the call that moves this names it. An approval earlier in the batch does not count.
fn is_asked_for(trace: &Trace, transfer: &Transfer) -> bool {
    let Some(call) = trace.root() else { return false };
    let named = |bytes: &[u8]| memmem::find(call.input(), bytes).is_some();
    match transfer.asset {
        Asset::Native => true,
        Asset::Erc20 { token } => {
            call.to() == Some(token)
                || named(token.as_slice())
                || named(&transfer.amount.to_be_bytes::<32>())
        }
        Asset::Erc721 { id, .. } | Asset::Erc1155 { id, .. } => named(&id.to_be_bytes::<32>()),
    }
}

pub(super) fn check(review: &mut Review<'_>, run: &Run<'_>, intent: &Intent) {
    let size = |change: &txguard_trace::Change| f64::from(change.amount.unsigned_abs());
    let real =
        || run.changes.iter().filter(|change| !is_trifle(review, change.asset, size(change)));
    let lost: Vec<_> = real().filter(|change| change.amount.is_negative()).copied().collect();
    if lost.is_empty() || real().any(|change| change.amount.is_positive()) {
        return;
    }
    let lost_assets: HashSet<_> = lost.iter().map(|change| change.asset).collect();
    let leaving = run.transfers().filter(|(_, transfer)| {
        transfer.from == run.subject && lost_assets.contains(&transfer.asset)
    });
    let (plain, taken): (Vec<_>, Vec<_>) =
        leaving.partition(|(trace, transfer)| is_plain(trace, transfer, run.subject));
    let what = list(review, lost.iter().map(|change| (change.asset, size(change))));
    let finding =
        |message: String| Finding::new(KIND, message).amounts(lost.iter().copied().take(20));

    let mut tokens_by_payee = HashMap::<_, HashSet<_>>::default();
    plain.iter().for_each(|(_, transfer)| {
        _ = tokens_by_payee.entry(transfer.to).or_default().insert(transfer.asset.token())
    });
    if let Some(payee) =
        tokens_by_payee.iter().filter(|(_, tokens)| tokens.len() > 2).map(|(payee, _)| *payee).min()
    {
        review.report(
            Level::Suspicious,
            finding(format!("one batch sends {what} to {payee}")).accounts([payee]),
        );
    }
    if taken.is_empty() {
        return;
    }

    // Where it all ends up, and whether the request says so.
    let named =
        |bytes: &[u8]| intent.calls.iter().any(|call| memmem::find(&call.input, bytes).is_some());
    let gains = run
        .traces
        .iter()
        .flat_map(|(flows, _)| flows.changes())
        .filter(|change| change.amount.is_positive() && lost_assets.contains(&change.asset));
    let mut payees: Vec<_> = gains
        .map(|change| change.account)
        .filter(|&account| account != Address::ZERO)
        .take(MOST_SOUGHT)
        .collect();
    payees.retain(|payee| !named(payee.as_slice()));
    let ran: HashSet<_> = run
        .traces
        .iter()
        .flat_map(|(_, trace)| {
            trace
                .execution()
                .into_iter()
                .flat_map(|execution| execution.entries())
                .filter_map(|&(frame, _)| trace.frame(frame)?.context())
        })
        .collect();
    let unasked = taken.iter().take(MOST_SOUGHT).any(|(trace, moved)| !is_asked_for(trace, moved));
    let to_person = payees.iter().any(|payee| !ran.contains(payee));
    let (level, why) = match (payees.is_empty(), is_recorded(run), unasked) {
        (true, ..) => return,
        (_, false, true) => {
            (Level::Malicious, "the request does not name it, and nobody records it")
        }
        (_, true, true) if to_person && payees.len() == 1 => {
            (Level::Suspicious, "the request names neither it nor who gets it")
        }
        (_, false, false) => (Level::Suspicious, "nobody records it"),
        _ => (Level::Notice, "the contract records it, as for a deposit or a purchase"),
    };
    let frames = taken.iter().take(8).filter_map(|(_, transfer)| transfer.frame);
    review.report(
        level,
        finding(format!("{what} leaves and nothing comes back: {why}"))
            .frames(frames)
            .accounts(payees.into_iter().take(8)),
    );
}

/// Whether any contract but the tokens that move, and the subject itself, logs or stores anything,
/// as one does that takes a deposit, a stake or an order.
fn is_recorded(run: &Run<'_>) -> bool {
    let in_transfer = |frame: Frame<'_>| {
        frame
            .selector()
            .and_then(Purpose::of)
            .is_some_and(|purpose| matches!(purpose, Purpose::Transfer | Purpose::Approve))
    };
    let counts = |frame: Frame<'_>| {
        !frame.reverted() && !in_transfer(frame) && frame.context() != Some(run.subject)
    };
    run.traces.iter().any(|(_, trace)| {
        let writes = trace
            .execution()
            .into_iter()
            .flat_map(|execution| execution.storage())
            .filter(|access| access.write);
        trace
            .logs()
            .filter_map(|log| log.frame())
            .chain(writes.filter_map(|access| trace.frame(access.frame)))
            .any(counts)
    })
}
