//! The largest payment for which its payer gets nothing. In a transaction of a few calls there is
//! little else to go by.

use memchr::memmem;

use super::{Sink, best, is_round, variety};
use crate::scene::{Call, Move, SENDER, Scene, Side};

pub(super) fn analyse(scene: &Scene<'_>, out: &mut Sink<'_>) {
    let unrequited = |moved: &&Move| {
        moved.from != SENDER
            && scene[moved.ends[0]].net() < 0.0
            && scene[moved.from].tally.only_loses()
            && !scene.is_listed_token(moved.from)
    };
    let worth = |moved: &Move| scene.value(moved.asset, moved.amount);
    let digits = |moved: &Move| moved.amount.log10();
    let loss =
        best(scene.moves.iter().filter(unrequited), |moved| worth(moved) + 1e-6 * digits(moved));
    out.sign("loss_value", loss.map_or(0.0, worth));
    out.sign("loss_digits", loss.map_or(0.0, digits));
    out.fact("loss_depth", loss.map_or(0, |moved| scene[moved.call].depth + 1));

    // 0 without such a payment, 1 for no and 2 for yes.
    let mut ask = |name, test: &dyn Fn(&Move) -> bool| {
        out.fact(name, loss.map_or(0, |moved| 1 + u32::from(test(moved))));
    };
    let named = |bytes: &[u8]| memmem::find(scene.call_data(), bytes).is_some();
    ask("loser_is_named", &|moved| named(moved.transfer.from.as_slice()));
    ask("payee_is_named", &|moved| named(moved.transfer.to.as_slice()));
    ask("loss_is_named", &|moved| named(&moved.transfer.amount.to_be_bytes::<32>()[16..]));
    ask("loss_is_round", &|moved| is_round(moved.amount));
    ask("payee_is_sender", &|moved| moved.to == SENDER);
    ask("payee_is_entry", &|moved| scene[moved.to].side == Side::Driven);
    ask("loser_is_entry", &|moved| scene[moved.from].side == Side::Driven);
    ask("loser_acts", &|moved| scene[moved.from].acts);

    // A contract that means to pay asks around first, and keeps a record.
    let consults = |call: &&Call<'_>| {
        call.actions == 0
            && call.function != 0
            && loss.is_some_and(|moved| call.caller == moved.from)
            && scene[call.caller].side != Side::Driven
    };
    out.fact(
        "loser_consults",
        variety(scene.calls.iter().filter(consults).map(|call| call.function)).0,
    );
    let emits = |moved: &Move| scene.trace.logs().any(|log| log.address() == moved.transfer.from);
    out.fact("loser_emits", scene.told(loss.is_some_and(emits)));
}
