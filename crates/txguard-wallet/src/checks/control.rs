//! Changes in who controls an account, or what code it runs.

use std::sync::LazyLock;

use alloy_primitives::{B256, address, keccak256};
use foldhash::{HashMap, HashSet};
use txguard_detect::Finding;
use txguard_trace::{Address, Frame};

use super::Run;
use crate::{
    request::Intent,
    review::{Level, Review},
};

/// Each event, the kind of its finding, and what it tells of its emitter.
static EVENTS: LazyLock<HashMap<B256, (&str, &str)>> = LazyLock::new(|| {
    let events = [
        ("OwnershipTransferred(address,address)", "owner-change", "gets another owner"),
        (
            "OwnershipTransferStarted(address,address)",
            "owner-change",
            "is offered to another owner",
        ),
        ("AdminChanged(address,address)", "owner-change", "gets another administrator"),
        ("LogSetOwner(address)", "owner-change", "gets another owner"),
        ("AddedOwner(address)", "owner-change", "gets a further owner"),
        ("RemovedOwner(address)", "owner-change", "loses an owner"),
        ("ChangedThreshold(uint256)", "owner-change", "changes how many owners must sign"),
        ("Upgraded(address)", "implementation-change", "gets other code"),
        ("BeaconUpgraded(address)", "implementation-change", "gets other code"),
        ("ChangedMasterCopy(address)", "implementation-change", "gets other code"),
        (
            "EnabledModule(address)",
            "module-change",
            "gets a module, which can act for it without signatures",
        ),
        ("ChangedGuard(address)", "module-change", "gets another guard"),
        ("ChangedFallbackHandler(address)", "module-change", "gets another fallback handler"),
    ];
    events.into_iter().map(|(event, kind, what)| (keccak256(event), (kind, what))).collect()
});

/// Safe's own MultiSend, MultiSendCallOnly and SignMessageLib, versions 1.1.1 to 1.4.1.
const SAFE_LIBRARIES: [Address; 9] = [
    address!("8d29be29923b68abfdd21e541b9374737b49cdad"),
    address!("a238cbeb142c10ef7ad8442c6d1f9e89e07e7761"),
    address!("998739bfdaadde7c933b942a68053933098f9eda"),
    address!("38869bf66a61cf6bdb996a6ae40d5853fd43b526"),
    address!("40a2accbd92bca938b02010e17a5b8929b49130d"),
    address!("a1dabef33b3b82c7814b6d82a79e50f4ac44102b"),
    address!("9641d764fc13c8b624c04430c7356c1c7c8102e2"),
    address!("a65387f16b013cf2af4605ad8aa5ec25a2cba3a2"),
    address!("d53cd0ab83d845ac265be939c57f53ad838012c9"),
];
const EXEC_TRANSACTION: [u8; 4] = [0x6a, 0x76, 0x12, 0x02];
const MULTI_SEND: [u8; 4] = [0x8d, 0x80, 0xff, 0x0a];

pub(super) fn delegations(review: &mut Review<'_>, intent: &Intent) {
    for &(chain, delegate) in
        intent.delegations.iter().filter(|(_, delegate)| *delegate != Address::ZERO)
    {
        let finding = |kind, message| Finding::new(kind, message).accounts([delegate]);
        if chain.is_zero() {
            let message = format!(
                "the authorisation is valid on every chain, and {delegate} may hold other code on each"
            );
            review.report(Level::Malicious, finding("every-chain", message));
        } else if chain != review.env.chain_id {
            review.report(
                Level::Suspicious,
                finding("other-chain", format!("the authorisation is for chain {chain}")),
            );
        }
        let message = format!(
            "the account will run the code of {delegate}, which can then do anything with it"
        );
        review.report(Level::Suspicious, finding("delegate-change", message));
    }
}

pub(super) fn check(review: &mut Review<'_>, run: &Run<'_>, intent: &Intent) {
    // A new contract is bound to get an owner.
    let created: HashSet<_> =
        run.frames().filter(|frame| frame.kind().is_create()).filter_map(Frame::to).collect();
    let mut seen = HashSet::default();
    for log in run
        .traces
        .iter()
        .flat_map(|(_, trace)| trace.logs())
        .filter(|log| !created.contains(&log.address()))
    {
        let Some(&(kind, what)) = log
            .signature()
            .and_then(|topic| EVENTS.get(&topic))
            .filter(|event| seen.insert((log.address(), **event)))
        else {
            continue;
        };
        let new = log
            .topics()
            .iter()
            .skip(1)
            .chain(log.data().iter())
            .last()
            .map(|word| Address::from_word(word.into()));
        // Taking control, or giving it up to nobody, hands nothing to an attacker.
        let level = if new == Some(run.subject) || new == Some(Address::ZERO) {
            Level::Notice
        } else {
            Level::Suspicious
        };
        let finding = Finding::new(kind, format!("{} {what}", log.address()))
            .frames(log.frame().map(Frame::id));
        review.report(level, finding.accounts([log.address()].into_iter().chain(new)));
    }

    // A Safe's delegate calls, and those nested in a MultiSend, but not its proxy's own hop.
    let for_safe = |frame: &Frame<'_>| {
        let asked = |parent: Frame<'_>| {
            parent.input() != frame.input()
                && [EXEC_TRANSACTION, MULTI_SEND]
                    .iter()
                    .any(|selector| parent.input().starts_with(selector))
        };
        frame.kind().is_delegate() && frame.parent().is_some_and(asked)
    };
    let made =
        run.frames().filter(for_safe).filter_map(|frame| Some((frame.context()?, frame.to()?)));
    let unknown: std::collections::BTreeSet<_> = made
        .chain(intent.borrows_code.map(|code| (run.subject, code)))
        .filter(|(_, code)| !SAFE_LIBRARIES.contains(code))
        .collect();
    for (safe, code) in unknown {
        // A Safe's proxy keeps its implementation in slot 0.
        let replaces_code = run.traces.iter().any(|(_, trace)| {
            let mut writes = trace
                .execution()
                .into_iter()
                .flat_map(|execution| execution.storage())
                .filter(|access| access.write && access.slot.is_zero());
            writes.any(|access| {
                trace
                    .frame(access.frame)
                    .is_some_and(|frame| frame.context() == Some(safe) && !frame.reverted())
            })
        });
        let (level, effect) = if replaces_code {
            (Level::Malicious, "replaces its implementation")
        } else {
            (Level::Suspicious, "can do anything with it")
        };
        review.report(
            level,
            Finding::new(
                "delegate-call",
                format!("the Safe {safe} runs the code of {code} as its own, which {effect}"),
            )
            .accounts([safe, code]),
        );
    }
}
