//! Scams on the sender's own customers, or on the sender. There are too few confirmed ones to
//! learn from, so these are rules, and on their own make a transaction only suspicious.

use txguard_trace::{CallKind, Purpose};

use super::profit::share_lost;
use crate::{
    Finding,
    scene::{Position, SENDER, Scene, Side},
};

/// Dollars, below which neither is worth an alarm.
const LEAST_LOOT: f64 = 500.0;

pub(crate) fn find(scene: &Scene<'_>) -> impl Iterator<Item = Finding> {
    rug_pull(scene).into_iter().chain(honeypot(scene))
}

/// Nearly all the listed asset that backs an unlisted token leaves its pool for the sender.
fn rug_pull(scene: &Scene<'_>) -> Option<Finding> {
    let emptied = |position: &&Position| {
        share_lost(position) > 0.99
            && scene[position.asset].listed
            && scene.value(position.asset, -position.net()) > LEAST_LOOT
            && scene.is_outsider(position.account)
    };
    let position = scene.positions.iter().find(emptied)?;
    let pool = position.account;
    // A pool is the token of its own shares, and pays out both its assets for them.
    let call = scene
        .actions()
        .find(|call| call.callee == pool && call.is(Purpose::Withdraw) && scene[pool].is_token)?;
    let backs_unlisted = scene.positions.iter().any(|other| {
        other.account == pool && share_lost(other) > 0.99 && !scene[other.asset].listed
    });
    // One who moves the liquidity elsewhere does not keep it.
    let kept =
        scene.tally(Side::Own).listed[0] > 0.9 * scene.value(position.asset, -position.net());
    let message = format!(
        "the sender withdraws all the liquidity of pool {}, {}: its token can no longer be sold there",
        scene.name(pool),
        scene.amount(position.asset, -position.net())
    );
    (backs_unlisted && kept).then(|| {
        Finding::new("rug-pull", message)
            .frames([call.frame.id()])
            .accounts([scene[pool].address])
            .amounts([scene.change(position)])
    })
}

/// A contract takes the sender's coin, and the payout that it seems to owe fails without failing
/// the transaction.
fn honeypot(scene: &Scene<'_>) -> Option<Finding> {
    let [stake] = &scene.moves[..] else { return None };
    if stake.from != SENDER || scene.value(stake.asset, stake.amount) < LEAST_LOOT {
        return None;
    }
    let payout = scene.trace.frames().find(|frame| {
        frame.reverted()
            && frame.kind() == CallKind::Call
            && frame.to() == Some(stake.transfer.from)
            && frame.value() >= stake.transfer.amount
    })?;
    let message = format!(
        "{} keeps {}: its payout to the sender fails, and the transaction does not",
        scene.name(stake.to),
        scene.amount(stake.asset, stake.amount)
    );
    Some(
        Finding::new("honeypot", message)
            .frames([scene.frame_of(stake), payout.id()])
            .accounts([stake.transfer.to])
            .amounts([stake.gain()]),
    )
}
