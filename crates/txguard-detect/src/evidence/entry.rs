//! Whether the contract that the sender called is a public service or the sender's own tool, and
//! whether those who pay out know the sender.

use txguard_trace::{Purpose, abi::Words};

use super::{Sink, highest, profit::share_lost, variety};
use crate::scene::{Call, SENDER, Scene, Side};

pub(super) fn analyse(scene: &Scene<'_>, out: &mut Sink<'_>) {
    let root = scene.calls.first();
    let is_entry = |account| root.is_some_and(|root| root.callee == account);
    out.fact("known_entry", root.is_some_and(|root| root.purpose.is_some()));
    out.fact("entry_is_token", root.is_some_and(|root| scene[root.callee].is_token));
    out.fact(
        "entry_is_proxy",
        root.and_then(|root| root.frame.children().find(|child| child.kind().is_delegate()))
            .is_some(),
    );

    out.fact(
        "entry_returns",
        root.is_some_and(|root| !root.frame.output().is_empty() && !root.frame.kind().is_create()),
    );

    // A service keeps a record of what it does.
    let mut emits = scene.per_account(false);
    scene
        .trace
        .logs()
        .filter_map(|log| scene.account(log.address()))
        .for_each(|account| emits[account.index()] = true);
    out.fact("entry_emits", scene.told(root.is_some_and(|root| emits[root.callee.index()])));
    let losers = || {
        scene.accounts.iter().zip(&emits).skip(1).filter(|(account, _)| {
            account.side <= Side::Driven && account.tally.only_loses() && account.acts
        })
    };
    out.fact("loser_is_silent", scene.told(losers().any(|(_, emits)| !emits)));

    let of_entry = || scene.positions.iter().filter(|position| is_entry(position.account));
    out.sign("entry_share_lost", highest(of_entry().map(share_lost)));
    out.fact("entry_keeps", of_entry().filter(|position| position.net() > 0.0).count());
    out.fact("entry_spends", of_entry().filter(|position| position.net() < 0.0).count());
    out.fact("entry_passes_on", of_entry().filter(|position| position.net() == 0.0).count());
    let for_sender = |call: &&Call<'_>| {
        call.depth > 0
            && call
                .frame
                .arguments()
                .iter()
                .take(6)
                .any(|word| word[12..] == scene[SENDER].address && word[12..] != [0; 20])
    };
    out.fact(
        "acts_for_sender",
        scene.actions().filter(|call| !call.is(Purpose::Transfer)).any(|call| for_sender(&call)),
    );

    // A contract that names the sender when asked, as `owner()` does, is the sender's.
    let names_crew = |call: &&Call<'_>| {
        let named = Words(call.frame.output())
            .address(0)
            .filter(|_| call.frame.output().len() == 32)
            .and_then(|address| scene.account(address));
        call.actions == 0
            && named.is_some_and(|account| scene.in_crew(account) && !scene[account].created)
            && scene.is_outsider(call.callee)
    };
    out.fact("outsider_names_crew", scene.calls.iter().any(|call| names_crew(&call)));
    let consults = |call: &&Call<'_>| {
        call.actions == 0
            && call.function != 0
            && is_entry(call.callee)
            && scene.is_outsider(call.caller)
    };
    out.fact(
        "entry_is_consulted",
        variety(scene.calls.iter().filter(consults).map(|call| call.function)).0,
    );

    let reads = |purpose, by_crew: bool| {
        let wanted = move |call: &&Call<'_>| {
            call.is(purpose)
                && scene.in_crew(call.caller) == by_crew
                && (scene[call.callee].is_token || scene[call.callee].is_party || !by_crew)
        };
        variety(
            scene
                .calls
                .iter()
                .filter(wanted)
                .filter(|call| call.frame.output().iter().any(|&byte| byte != 0))
                .map(|call| call.callee),
        )
        .0
    };
    out.fact("crew_balance_reads", reads(Purpose::Balance, true));
    out.fact("crew_price_reads", reads(Purpose::Price, true));
    out.fact("outsider_price_reads", reads(Purpose::Price, false));
}
