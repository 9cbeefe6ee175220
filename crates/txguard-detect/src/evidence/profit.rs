//! What the sender's side gained, for what stake, and who lost.

use super::{Rank, Sink, best, highest};
use crate::{
    Finding,
    scene::{Position, SUPPLY, Scene, Side},
};

pub(super) fn analyse(scene: &Scene<'_>, out: &mut Sink<'_>) {
    let [own, crew, party] =
        [Side::Own, Side::Driven, Side::Beneficiary].map(|side| scene.tally(side));
    out.fact("own_profit", own.profit());
    out.fact("own_stake", own.valued[1]);
    out.fact("own_assets_gained", own.assets[0]);
    out.fact("own_assets_lost", own.assets[1]);
    out.sign("crew_profit", crew.profit());
    out.sign("party_profit", party.profit());
    out.sign("party_listed_profit", party.listed[0] - party.listed[1]);
    out.fact("party_stake", party.valued[1]);
    out.sign("party_return", (party.valued[0] + 1.0) / (party.valued[1] + 1.0));
    out.sign(
        "party_clean_gain",
        if party.unpriced[1] == 0 && party.valued[1] < 0.2 * party.valued[0] {
            party.profit()
        } else {
            0.0
        },
    );
    out.sign("party_only_gains", party.only_gains());
    out.fact("party_assets_gained", party.assets[0]);
    out.fact("party_assets_lost", party.assets[1]);
    out.sign("party_unpriced_gained", party.unpriced[0]);
    out.fact("party_unpriced_lost", party.unpriced[1]);
    let unpriced_gains = |side| {
        scene
            .assets
            .iter()
            .zip(scene.nets(side))
            .filter(|(holding, _)| holding.price.is_none())
            .map(|(_, net)| net)
    };
    out.sign("unpriced_gain_digits", highest(unpriced_gains(Side::Beneficiary)).max(1.0).log10());
    out.sign(
        "own_clean_gain",
        if own.assets[1] == 0 || (own.unpriced[1] == 0 && own.valued[1] < 0.2 * own.valued[0]) {
            own.profit()
        } else {
            0.0
        },
    );
    let supply = |sign: f64| {
        scene
            .positions
            .iter()
            .filter(|position| {
                position.account == SUPPLY
                    && !scene[position.asset].listed
                    && position.net() * sign > 0.0
            })
            .count()
    };
    out.fact("tokens_burnt", supply(1.0));
    out.fact("tokens_minted", supply(-1.0));
    let largest = highest(
        scene
            .moves
            .iter()
            .filter(|moved| scene[moved.asset].listed)
            .map(|moved| scene.value(moved.asset, moved.amount)),
    );
    out.fact("largest_transfer", largest);
    out.fact("profit_over_largest_transfer", party.profit().max(0.0) / (largest + 1.0));

    let outsiders = || {
        scene
            .accounts
            .iter()
            .skip(1)
            .filter(|account| account.side == Side::Outsider && account.is_party)
    };
    // A wrapper pays out the coin for its own token, which is no loss.
    let losers = || outsiders().filter(|account| account.tally.only_loses() && !account.is_token);
    out.fact("losers", losers().count());
    out.sign("largest_loss", highest(losers().map(|account| account.tally.valued[1])));
    out.sign(
        "most_assets_lost",
        losers().map(|account| account.tally.assets[1]).max().unwrap_or(0),
    );
    out.sign("pools_that_only_lose", losers().filter(|account| account.is_pool).count());
    out.sign(
        "largest_pool_loss",
        highest(
            outsiders().filter(|account| account.is_pool).map(|account| -account.tally.profit()),
        ),
    );
    out.fact(
        "largest_outside_gain",
        highest(
            outsiders()
                .filter(|account| account.tally.only_gains() && !account.acts)
                .map(|account| account.tally.valued[0]),
        ),
    );
    out.fact(
        "entry_loss",
        highest(
            scene
                .accounts
                .iter()
                .filter(|account| account.side == Side::Driven && account.tally.only_loses())
                .map(|account| account.tally.valued[1]),
        ),
    );

    let lost_outright: f64 = losers().map(|account| account.tally.valued[1]).sum();
    out.sign("profit_from_losers", party.profit().clamp(0.0, lost_outright.max(0.0)));
    let burns_shares = supply(1.0) > 0 && party.assets[1] > 0;
    out.sign(
        "unexplained_profit",
        if burns_shares || party.valued[1] > 0.5 * party.valued[0] {
            0.0
        } else {
            party.profit() * f64::from(scene.calls.first().map_or(0, |root| root.actions).min(30))
        },
    );

    // The share of a balance that went needs no price.
    let lost = || {
        scene
            .positions
            .iter()
            .filter(|position| scene.is_outsider(position.account) && position.net() < 0.0)
    };
    out.sign("largest_share_lost", highest(lost().map(share_lost)));
    out.sign(
        "largest_share_lost_by_contract",
        highest(lost().filter(|position| scene[position.account].acts).map(share_lost)),
    );
    out.sign(
        "largest_emptied_balance",
        highest(
            lost()
                .filter(|position| share_lost(position) > 0.9)
                .map(|position| scene.value(position.asset, -position.net())),
        ),
    );
    out.sign("emptied_balances", lost().filter(|position| share_lost(position) > 0.9).count());

    out.finding(|| {
        let worth = |position: &&Position| scene.value(position.asset, position.net().abs());
        let side = if party.assets[0] > 0 { Side::Beneficiary } else { Side::Own };
        let (nets, tally) = (scene.nets(side), scene.tally(side));
        let gains = |position: &&Position| {
            nets[position.asset.index()] > 0.0
                && position.net() > 0.0
                && scene[position.account].side >= side
        };
        let gain = best(scene.positions.iter().filter(gains), worth)
            .filter(|_| tally.profit() > 0.0 || tally.unpriced[0] > 0)?;
        let loses =
            |position: &&Position| position.net() < 0.0 && scene[position.account].side < side;
        let loss = best(scene.positions.iter().filter(loses), |position| {
            worth(position) + f64::from(position.asset == gain.asset)
        })?;
        let mut message =
            format!("{} gains {}", scene.name(gain.account), scene.amount(gain.asset, gain.net()));
        if tally.valued[0] >= 1.0 {
            message += &format!(
                " (its side, about ${:.0} for a stake of ${:.0})",
                tally.valued[0], tally.valued[1]
            );
        }
        message += &format!(
            "; {} loses {}",
            scene.name(loss.account),
            scene.amount(loss.asset, -loss.net())
        );
        let finding = Finding::new("profit", message).frames(scene.frames_of(loss));
        Some((
            Rank::Background,
            finding
                .accounts([gain, loss].map(|p| scene[p.account].address))
                .amounts([gain, loss].map(|p| scene.change(p))),
        ))
    });
}

/// The share of its known opening balance that a position lost.
pub(super) fn share_lost(position: &Position) -> f64 {
    position
        .opening
        .filter(|&opening| opening > 0.0)
        .map_or(0.0, |opening| (-position.net() / opening).clamp(0.0, 1.0))
}
