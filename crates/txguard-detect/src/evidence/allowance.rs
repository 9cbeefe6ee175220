//! Other people's allowances, spent without their part in the transaction, and the injected calls
//! that do it.

use memchr::memmem;
use txguard_trace::{Purpose, abi::Words};

use super::{Rank, Sink, best, highest, profit::share_lost, variety};
use crate::{
    Finding,
    scene::{Call, Move, SENDER, Scene},
};

/// Each costs a search of its ancestors' call data.
const MOST_CALLS_SOUGHT: usize = 8;

pub(super) fn analyse(scene: &Scene<'_>, out: &mut Sink<'_>) {
    let pulled = |moved: &&Move| {
        let call = &scene[moved.call];
        call.is(Purpose::Transfer)
            && call.caller != moved.from
            && call.frame.arguments().address(0) == Some(moved.transfer.from)
            && moved.from != moved.to
    };
    // An owner who gets something back has traded, by a signed order.
    let absent = |moved: &&Move| {
        scene.is_outsider(moved.from)
            && scene[moved.from].tally.only_loses()
            && !scene[moved.from].acts
    };
    let taken: Vec<_> = scene.moves.iter().filter(pulled).filter(absent).collect();
    let worth = |moved: &&Move| scene.value(moved.asset, moved.amount);
    let by_outsider = |moved: &&&Move| !scene.in_crew(scene[moved.call].caller);

    out.sign("allowances_spent", variety(taken.iter().map(|moved| moved.ends[0])).0);
    out.sign("allowance_value_spent", taken.iter().map(worth).sum::<f64>());
    out.sign("allowances_spent_through_outsider", taken.iter().filter(by_outsider).count());
    out.sign(
        "allowances_spent_to_own",
        taken.iter().filter(|moved| moved.to == SENDER || scene[moved.to].created).count(),
    );
    out.sign(
        "allowance_share_spent",
        highest(taken.iter().map(|moved| share_lost(&scene[moved.ends[0]]))),
    );
    out.fact("permits", scene.calls.iter().any(|call| call.is(Purpose::Permit)));

    let grants = |call: &&Call<'_>| {
        let spender = call.frame.arguments().address(0).and_then(|address| scene.account(address));
        call.is(Purpose::Approve)
            && scene.is_outsider(call.caller)
            && spender.is_some_and(|spender| scene.in_crew(spender))
            && call.frame.arguments().get(1).is_some_and(|word| *word != [0; 32])
    };
    let granters = variety(scene.actions().filter(grants).map(|call| call.caller)).0;
    out.sign("outsiders_approve_crew", granters);
    out.rare_sign(granters > 1);
    out.sign(
        "largest_allowance_spent_digits",
        highest(taken.iter().map(|moved| moved.amount)).max(1.0).log10(),
    );

    // The victim makes, word for word, a token call that its caller passed in.
    let injected = |call: &&Call<'_>| {
        let victim = &scene[call.parent];
        memmem::find(
            victim.frame.input(),
            call.frame.input().get(..68).unwrap_or(call.frame.input()),
        )
        .is_some()
            && !victim.frame.kind().is_create()
    };
    let own_funds = |call: &&Call<'_>| {
        let gains = call
            .frame
            .arguments()
            .address(0)
            .and_then(|address| scene.account(address))
            .is_some_and(|to| scene.in_party(to));
        (call.is(Purpose::Approve) || call.is(Purpose::Transfer))
            && gains
            && scene.is_outsider(call.caller)
            && scene.in_crew(scene[call.parent].caller)
    };
    let thefts = || {
        taken
            .iter()
            .map(|moved| &scene[moved.call])
            .take(MOST_CALLS_SOUGHT)
            .filter(|call| call.depth > 0)
            .filter(injected)
    };
    let gifts = || scene.actions().filter(own_funds).take(MOST_CALLS_SOUGHT).filter(injected);
    out.sign("injected_pulls", thefts().count());
    out.sign("injected_gifts", gifts().count());
    out.rare_sign(thefts().next().is_some() && scene.signature_words() == 0);

    // Tokens and pools are asked questions. When the crew answers them, it was passed in as one.
    let posing = |call: &&Call<'_>| {
        let answers = !Words(call.frame.output()).is_empty() || call.purpose.is_some();
        call.function != 0
            && answers
            && !call.is(Purpose::Callback)
            && !call.is(Purpose::Hook)
            && scene.in_crew(call.callee)
            && !scene.in_crew(call.caller)
            && !scene[call.callee].is_token
    };
    out.sign(
        "crew_poses_as_dependency",
        variety(scene.calls.iter().filter(posing).map(|call| call.function)).0,
    );

    out.finding(|| {
        let call = thefts().chain(gifts()).next()?;
        let message = format!(
            "{} makes a {} on {} that its caller wrote for it",
            scene.name(call.caller),
            scene.function_name(call),
            scene.name(call.callee)
        );
        let finding = Finding::new("arbitrary-call", message)
            .frames([&scene[call.parent], call].map(|call| call.frame.id()));
        Some((
            Rank::Telling,
            finding.accounts([call.caller, call.callee].map(|account| scene[account].address)),
        ))
    });
    out.finding(|| {
        let call = scene.calls.iter().find(posing)?;
        let message = format!(
            "{} trusts the sender's contract {} to answer {}",
            scene.name(call.caller),
            scene.name(call.callee),
            scene.function_name(call)
        );
        let finding = Finding::new("input-validation", message).frames([call.frame.id()]);
        Some((
            Rank::Likely,
            finding.accounts([call.caller, call.callee].map(|account| scene[account].address)),
        ))
    });
    out.finding(|| {
        let moved = best(taken.iter().copied(), worth)?;
        let (spender, owners) =
            (scene[moved.call].caller, variety(taken.iter().map(|moved| moved.from)).0);
        let message = format!(
            "{} spends {} of {}, who takes no part and gets nothing{}",
            scene.name(spender),
            scene.amount(moved.asset, moved.amount),
            scene.name(moved.from),
            if owners > 1 { format!("; {owners} owners in all") } else { String::new() },
        );
        let finding = Finding::new("allowance-abuse", message)
            .frames(taken.iter().take(8).map(|moved| scene.frame_of(moved)));
        Some((
            Rank::Likely,
            finding.accounts([scene[spender].address, moved.transfer.from]).amounts([moved.gain()]),
        ))
    });
}
