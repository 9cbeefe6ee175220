//! Payouts and mints out of proportion to what came in, and the donations and loops that bring
//! them about.

use txguard_trace::Purpose;

use super::{Rank, Sink, best, highest, variety};
use crate::{
    Finding,
    scene::{Move, Position, SUPPLY, Scene, Side},
};

pub(super) fn analyse(scene: &Scene<'_>, out: &mut Sink<'_>) {
    // The same asset goes in and more comes out, and the contract has nothing to show for it.
    let overpaid = |position: &&Position| {
        let account = &scene[position.account];
        scene.is_outsider(position.account)
            && position.inflow > 0.0
            && position.net() < 0.0
            && account.tally.only_loses()
            && !scene.is_listed_token(position.account)
    };
    let excess = |position: &&Position| scene.value(position.asset, -position.net());
    let overpaying = || scene.positions.iter().filter(overpaid);
    out.sign("overpaying_contracts", overpaying().count());
    out.sign("largest_overpayment", highest(overpaying().map(|position| excess(&position))));
    out.sign(
        "overpayment_ratio",
        highest(overpaying().map(|position| position.outflow / position.inflow)),
    );
    let cycles = |position: &&Position| scene.is_outsider(position.account) && position.had_stock;
    out.sign(
        "most_turns",
        scene.positions.iter().filter(cycles).map(|position| position.turns).max().unwrap_or(0),
    );

    let mints = || {
        scene.moves.iter().filter(|moved| {
            moved.from == SUPPLY && scene.in_party(moved.to) && !scene[moved.asset].listed
        })
    };
    let new_token = |moved: &&Move| scene[scene[moved.asset].contract].created;
    let free_mint = mints()
        .find(|moved| !new_token(moved))
        .filter(|_| scene.tally(Side::Beneficiary).assets[1] == 0);
    out.fact("mints_to_party", mints().count());
    out.fact("mints_new_token", mints().any(|moved| new_token(&moved)));
    out.sign("minted_value", highest(mints().map(|moved| scene.value(moved.asset, moved.amount))));
    out.sign("free_mint_size", free_mint.map_or(0.0, |moved| moved.amount.log10()));
    out.sign(
        "mints_and_burns_again",
        scene
            .positions
            .iter()
            .filter(|position| position.account == SUPPLY && !scene[position.asset].listed)
            .map(|position| position.turns)
            .max()
            .unwrap_or(0),
    );
    out.sign(
        "largest_amount_digits",
        highest(scene.moves.iter().filter(|moved| !new_token(moved)).map(|moved| moved.amount))
            .max(1.0)
            .log10()
            .floor(),
    );
    out.sign("self_transfers", scene.moves.iter().filter(|moved| moved.from == moved.to).count());
    out.sign(
        "dust_transfers",
        scene
            .moves
            .iter()
            .filter(|moved| moved.amount < 10.0 && moved.transfer.asset.is_fungible())
            .count(),
    );

    // A plain transfer to a contract that is not then asked to trade changes what its shares are worth.
    let gift = |(index, moved): &(usize, &Move)| {
        let call = &scene[moved.call];
        let next = scene.moves.get(index + 1).map(|next| &scene[scene[next.call].parent]);
        let traded = next.is_some_and(|next| {
            next.callee == moved.to && (next.is(Purpose::PoolSwap) || next.is(Purpose::Deposit))
        });
        let repays =
            scene[call.parent].is(Purpose::Callback) && scene[call.parent].caller == moved.to;
        let plain =
            call.is(Purpose::Transfer) && call.caller == moved.from && scene.in_crew(moved.from);
        plain
            && scene.is_outsider(moved.to)
            && scene[moved.to].acts
            && scene[moved.ends[1]].net() <= 0.0
            && !traded
            && !repays
    };
    let donations = || scene.moves.iter().enumerate().filter(gift).map(|(_, moved)| moved);
    out.sign("donations", donations().count());

    let wrapped = scene.moves.iter().find(|moved| moved.is_absurd() && !new_token(moved));
    out.rare_sign(wrapped.is_some());
    // A call to an address without code succeeds, so the caller believes that it has been paid.
    out.rare_sign(
        scene.calls.iter().any(|call| call.callee == SUPPLY && call.is(Purpose::Transfer)),
    );

    out.finding(|| {
        let moved = wrapped?;
        let message = format!(
            "{} receives {}, an amount that only arithmetic wrapping around explains",
            scene.name(moved.to),
            scene.amount(moved.asset, moved.amount)
        );
        Some((
            Rank::Telling,
            Finding::new("integer-overflow", message)
                .frames([scene.frame_of(moved)])
                .accounts([moved.transfer.to])
                .amounts([moved.gain()]),
        ))
    });
    out.finding(|| {
        let position = best(overpaying(), excess)?;
        let name = scene.name(position.account);
        let [given, paid] =
            [position.inflow, position.outflow].map(|amount| scene.amount(position.asset, amount));
        let books = format!("takes in {given} and pays out {paid}");
        let milked = position.turns >= 20 && position.outflow < 1.05 * position.inflow;
        let finding = if milked {
            let rounds = position.turns.div_ceil(2);
            let message = format!("{name} loses a little on each of {rounds} rounds: it {books}");
            Finding::new("precision-loss", message)
        } else {
            Finding::new("business-logic", format!("{name} {books}, with nothing in return"))
        };
        let finding = finding
            .frames(scene.frames_of(position))
            .accounts([scene[position.account].address])
            .amounts([scene.change(position)]);
        Some((if milked { Rank::Likely } else { Rank::Possible }, finding))
    });
    out.finding(|| {
        let moved = best(
            mints().filter(|moved| free_mint.is_some() && scene[moved.ends[0]].net() < 0.0),
            |moved| moved.amount,
        )?;
        let message = format!(
            "{} is minted {} while the sender's side pays nothing",
            scene.name(moved.to),
            scene.amount(moved.asset, moved.amount)
        );
        Some((
            Rank::Possible,
            Finding::new("unbacked-mint", message)
                .frames([scene.frame_of(moved)])
                .accounts([moved.transfer.to])
                .amounts([moved.gain()]),
        ))
    });
    out.finding(|| {
        let moved = best(donations().filter(|moved| scene[moved.ends[1]].net() < 0.0), |moved| {
            scene.value(moved.asset, moved.amount)
        })?;
        let times =
            variety(donations().filter(|other| other.to == moved.to).map(|other| other.to)).1;
        let message = format!(
            "{} is given {} unasked{}, and ends with less than it had",
            scene.name(moved.to),
            scene.amount(moved.asset, moved.amount),
            if times > 1 { format!(", one of {times} gifts") } else { String::new() }
        );
        Some((
            Rank::Background,
            Finding::new("donation", message)
                .frames([scene.frame_of(moved)])
                .accounts([moved.transfer.to])
                .amounts([moved.gain()]),
        ))
    });
}
