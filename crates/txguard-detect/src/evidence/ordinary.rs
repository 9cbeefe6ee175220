//! The shapes of business that is large or profitable, but no attack.

use txguard_trace::Purpose;

use super::{Sink, variety};
use crate::scene::{Call, Scene, Side};

pub(super) fn analyse(scene: &Scene<'_>, out: &mut Sink<'_>) {
    let count = |purpose| scene.calls.iter().filter(|call| call.is(purpose)).count();
    out.fact("liquidations", count(Purpose::Liquidate));
    out.fact("relayed_calls", count(Purpose::Relay));
    out.fact("settlements", count(Purpose::Settle));

    // Taking out what an earlier transaction put in is a gain, but not a theft.
    let by_crew = |purposes: &'static [Purpose]| {
        let wanted =
            move |call: &&Call<'_>| call.purpose.is_some_and(|purpose| purposes.contains(&purpose));
        scene
            .actions()
            .filter(wanted)
            .filter(|call| scene.in_crew(call.caller) && !scene.is_listed_token(call.callee))
    };
    let mut entered = scene.per_account(None);
    by_crew(&[Purpose::Deposit])
        .for_each(|call| _ = entered[call.callee.index()].get_or_insert(call.id));
    let exits = || by_crew(&[Purpose::Withdraw, Purpose::Claim, Purpose::Borrow, Purpose::Repay]);
    let new_positions = exits()
        .filter(|call| entered[call.callee.index()].is_some_and(|deposit| deposit < call.id))
        .count();
    out.sign("exits_after_deposit", new_positions);
    out.fact("exits_from_old_positions", exits().count() - new_positions);

    // Payouts fan out from one account, and sweeps fan in to one.
    let to_bystander = scene
        .moves
        .iter()
        .filter(|moved| !scene[moved.to].acts && scene[moved.to].tally.only_gains());
    out.fact("batch_payout", variety(to_bystander.map(|moved| moved.to)).0);
    let from_bystander = scene.moves.iter().filter(|moved| scene[moved.from].tally.only_loses());
    out.fact("sweep", variety(from_bystander.map(|moved| moved.from)).0);

    // In arbitrage and both halves of a sandwich, everyone who pays is paid.
    let payers = || {
        scene
            .accounts
            .iter()
            .skip(1)
            .filter(|account| account.side == Side::Outsider && account.tally.assets[1] > 0)
    };
    let traders =
        payers().filter(|account| account.tally.assets[0] > 0 || account.is_token).count();
    out.fact("share_of_payers_paid", traders as f64 / payers().count().max(1) as f64);
    out.fact(
        "nft_transfers",
        scene.moves.iter().filter(|moved| !moved.transfer.asset.is_fungible()).count(),
    );
}
