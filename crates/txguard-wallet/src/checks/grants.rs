//! Approvals and permits.

use txguard_detect::Finding;
use txguard_evm::State;
use txguard_trace::{Address, Allowance, Approval, Asset, CallKind, Frame, Purpose, U256};

use super::{Run, tokens};
use crate::{
    Grant,
    review::{Level, Review},
};

/// Permit2's `approve`, which logs no standard event.
const PERMIT2_APPROVE: [u8; 4] = [0x87, 0x51, 0x7c, 0x45];

/// The token, spender and allowance of each grant that stands at the end of a run.
pub(super) fn made_in(run: &Run<'_>) -> Vec<(Address, Address, Allowance)> {
    let mut grants = Vec::new();
    for (flows, trace) in &run.traces {
        // Tokens log what is left of an allowance as it is spent, which grants nothing.
        let is_spending = |approval: &Approval| {
            let (frame, moved) =
                (approval.frame.and_then(|id| trace.frame(id)), |frame: Frame<'_>| {
                    frame.selector().and_then(Purpose::of) == Some(Purpose::Transfer)
                });
            frame.is_some_and(|frame| {
                moved(frame) && frame.arguments().address(0) == Some(run.subject)
            })
        };
        let own = flows
            .approvals()
            .iter()
            .filter(|approval| approval.owner == run.subject && !is_spending(approval));
        grants.extend(own.map(|approval| (approval.token, approval.spender, approval.allowance)));
    }
    let through_permit2 = |frame: &Frame<'_>| {
        frame.kind() == CallKind::Call
            && frame.from() == Some(run.subject)
            && frame.input().starts_with(&PERMIT2_APPROVE)
    };
    grants.extend(run.frames().filter(through_permit2).map(Frame::arguments).filter_map(|words| {
        Some((words.address(0)?, words.address(1)?, Allowance::Amount(words.uint(2)?)))
    }));

    // A later grant replaces an earlier one.
    let mut seen = foldhash::HashSet::default();
    let item = |allowance| if let Allowance::Item(id) = allowance { Some(id) } else { None };
    grants.reverse();
    grants.retain(|&(token, spender, allowance)| seen.insert((token, spender, item(allowance))));
    grants.reverse();
    grants
}

pub(super) fn check(
    review: &mut Review<'_>,
    state: &dyn State,
    (token, spender, allowance): (Address, Address, Allowance),
) {
    let (symbol, decimals) = tokens::describe(review, state, Asset::Erc20 { token });
    review.approvals.push(Grant { token, spender, allowance, symbol, decimals });
    let (unlimited, what) = match allowance {
        _ if spender == Address::ZERO => return,
        Allowance::All(false) | Allowance::Amount(U256::ZERO) => return,
        Allowance::All(true) => (Some("approval-for-all"), format!("every item of {token}")),
        Allowance::Item(id) => (None, format!("item {id} of {token}")),
        Allowance::Amount(_) if allowance.is_unlimited() => {
            (Some("unlimited-approval"), format!("any amount of {token}"))
        }
        Allowance::Amount(amount) => (
            None,
            review.env.prices.describe(
                Some(review.env.chain_id),
                Asset::Erc20 { token },
                amount.into(),
            ),
        ),
    };
    let finding = |kind, who: &str| {
        Finding::new(kind, format!("{spender}{who} may take {what} at any time"))
            .accounts([spender, token])
    };
    if review.account("spender-code", state, spender).is_some_and(|account| !account.is_contract())
    {
        let level = if unlimited.is_some() { Level::Malicious } else { Level::Suspicious };
        review.report(
            level,
            finding("approval-to-person", ", which is someone's own account and not a contract,"),
        );
    }
    if let Some(kind) = unlimited {
        review.report(Level::Notice, finding(kind, ""));
    }
}
