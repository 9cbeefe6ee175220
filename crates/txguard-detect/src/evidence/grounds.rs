//! On what grounds the sender's side gains: a stake in this transaction, a position from an
//! earlier one, a signature, or nothing that can be seen.

use txguard_trace::Purpose;

use super::Sink;
use crate::scene::{Move, SUPPLY, Scene, Side};

/// What holds of a call, and of those above it since the crew last had control.
#[derive(Clone, Copy, Default)]
struct Path {
    exits: bool,
    authorised: bool,
    called_back: bool,
}

fn paths(scene: &Scene<'_>) -> Vec<Path> {
    use Purpose::{Claim, Permit, Relay, Settle, Withdraw};
    let mut paths = Vec::<Path>::with_capacity(scene.calls.len());
    for call in &scene.calls {
        let mut path = paths.get(call.parent.index()).copied().unwrap_or_default();
        if scene.in_crew(call.callee) && !scene.in_crew(call.caller) {
            path = Path { called_back: true, ..Path::default() };
        }
        match call.purpose.filter(|_| !scene.is_listed_token(call.callee)) {
            Some(Withdraw | Claim) => path.exits = true,
            Some(Relay | Settle | Permit) => path.authorised = true,
            _ => {}
        }
        paths.push(path);
    }
    paths
}

pub(super) fn analyse(scene: &Scene<'_>, out: &mut Sink<'_>) {
    let paths = paths(scene);
    let path = |moved: &Move| paths[moved.call.index()];
    let lost = |moved: &Move| {
        scene.value(moved.asset, moved.amount.min(-scene[moved.ends[0]].net()).max(0.0))
    };

    // What is paid out before the crew has staked anything was not brought about by a stake.
    let stakes = |moved: &Move| {
        let wraps =
            scene.is_listed_token(moved.to) || (scene[moved.asset].listed && moved.to == SUPPLY);
        scene.in_crew(moved.from) && !scene.in_crew(moved.to) && !wraps && !path(moved).exits
    };
    let early = || {
        scene.moves.iter().take_while(|moved| !stakes(moved)).filter(|moved| {
            scene.is_outsider(moved.from)
                && !scene.is_listed_token(moved.from)
                && !path(moved).called_back
        })
    };
    let unstaked: f64 = early().map(lost).sum();
    let exits: f64 = early().filter(|moved| path(moved).exits).map(lost).sum();
    let authorised: f64 = scene.moves.iter().filter(|moved| path(moved).authorised).map(lost).sum();

    let profit = scene.tally(Side::Beneficiary).profit().max(0.0);
    let gain = scene.tally(Side::Own).profit().max(profit);
    let known_entry = scene.calls.first().is_some_and(|root| root.purpose.is_some());
    out.fact("paid_before_stake", unstaked);
    out.fact("paid_on_exit", exits);
    out.fact("paid_on_authority", authorised);
    out.sign("profit_after_stake", (profit - unstaked).max(0.0));
    out.sign("gain_without_grounds", (gain - exits - authorised).max(0.0));
    out.sign("gain_by_unknown_function", if known_entry { 0.0 } else { gain });
    out.fact("signature_words", scene.signature_words());
}
