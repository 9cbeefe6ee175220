//! Functions that should have been closed: a takeover followed by a drain, or a drain outright.

use alloy_primitives::{B256, b256};
use txguard_trace::Purpose;

use super::{Rank, Sink, best};
use crate::{
    Finding,
    scene::{AccountId, Position, Scene},
};

/// `OwnershipTransferred`, `Upgraded`, `AdminChanged` and `RoleGranted`.
const HANDOVERS: [B256; 4] = [
    b256!("8be0079c531659141344cd1fd0a4f28419497f9722a3daafe3b4186f6b6457e0"),
    b256!("bc7cd75a20ee27fd9adebab32041f755214dbc6bffa90cc0225b39da2e5c2d3b"),
    b256!("7e644d79422f17c01e4894b5f4f588d331ebfa28653d42ae832dc59e38c9798f"),
    b256!("2f8788117e7eff1d82e926ec794901d17c78024a50270940304540a733656f0d"),
];

pub(super) fn analyse(scene: &Scene<'_>, out: &mut Sink<'_>) {
    let logged = scene
        .trace
        .logs()
        .filter(|log| log.signature().is_some_and(|topic| HANDOVERS.contains(&topic)));
    let logged = logged.filter_map(|log| {
        Some((scene.account(log.address())?, log.frame().map(|frame| frame.id())))
    });
    let called = scene
        .calls
        .iter()
        .filter(|call| call.is(Purpose::Control) && scene.in_crew(call.caller))
        .map(|call| (call.callee, Some(call.frame.id())));
    // A new contract is bound to get an owner.
    let takeovers: Vec<(AccountId, _)> =
        called.chain(logged).filter(|(account, _)| !scene[*account].created).collect();
    let pays = |account: AccountId| scene[account].tally.assets[1] > 0 || scene[account].is_token;
    let drained = takeovers.iter().find(|(account, _)| pays(*account));
    out.fact("takeovers", !takeovers.is_empty());
    out.sign("takeover_then_drain", drained.is_some());

    // The victim runs the crew's code as its own.
    let runs_crew_code = |frame: &txguard_trace::Frame<'_>| {
        let account = |address: Option<_>| scene.account(address?);
        frame.kind().is_delegate()
            && !frame.reverted()
            && account(frame.to()).is_some_and(|code| scene.in_crew(code))
            && account(frame.context()).is_some_and(|victim| !scene.in_crew(victim))
    };
    let hijack = scene.trace.frames().find(runs_crew_code);
    out.sign("outsider_runs_crew_code", hijack.is_some());
    out.rare_sign(hijack.is_some() || drained.is_some());

    out.finding(|| {
        let frame = hijack?;
        let accounts = [frame.context()?, frame.to()?];
        let message = format!(
            "{:#} runs the code of the sender's contract {:#} as its own",
            accounts[0].0, accounts[1].0
        );
        Some((
            Rank::Telling,
            Finding::new("access-control", message).frames([frame.id()]).accounts(accounts),
        ))
    });
    out.finding(|| {
        if let Some(&(account, frame)) = drained {
            let message = format!(
                "the owner or code of {} changes, and its assets move in the same transaction",
                scene.name(account)
            );
            return Some((
                Rank::Likely,
                Finding::new("access-control", message)
                    .frames(frame)
                    .accounts([scene[account].address]),
            ));
        }
        let gives = |position: &&Position| {
            scene.is_outsider(position.account)
                && scene[position.account].acts
                && scene[position.account].tally.only_loses()
                && position.inflow == 0.0
                && !scene.is_listed_token(position.account)
        };
        let position = best(scene.positions.iter().filter(gives), |position| {
            scene.value(position.asset, position.outflow)
        })?;
        let message = format!(
            "{} pays out {} and takes in none",
            scene.name(position.account),
            scene.amount(position.asset, position.outflow)
        );
        let finding = Finding::new("drain", message).frames(scene.frames_of(position));
        Some((
            Rank::Possible,
            finding.accounts([scene[position.account].address]).amounts([scene.change(position)]),
        ))
    });
}

#[cfg(test)]
mod tests {
    #[test]
    fn topics_are_the_hashes_of_their_signatures() {
        let events = [
            "OwnershipTransferred(address,address)",
            "Upgraded(address)",
            "AdminChanged(address,address)",
            "RoleGranted(bytes32,address,address)",
        ];
        assert_eq!(events.map(alloy_primitives::keccak256), super::HANDOVERS);
    }
}
