//! Side checks that simulate what might come next, or what might be different.

use alloy_primitives::{U64, U128, address};
use foldhash::HashMap;
use txguard_detect::Finding;
use txguard_evm::{Account, Executor, State, Transaction};
use txguard_trace::{Address, Asset, Change, Flows, Net, U256};

use super::{Run, net_changes, tokens};
use crate::{
    request::Intent,
    review::{Level, Review},
};

/// An account that nobody holds, and that no token has reason to treat kindly.
const STRANGER: Address = address!("7e3c1b9a40d2f685c7a91e04b3d8f26a5c09e471");
const MOST_TOKENS_PROBED: usize = 3;

/// After a purchase, sends the token back to the pool that it came from, and to a stranger.
pub(super) fn honeypots(review: &mut Review<'_>, run: &Run<'_>) {
    let unlisted = |change: &&Change| {
        matches!(change.asset, Asset::Erc20 { .. })
            && review.env.prices.get(Some(review.env.chain_id), change.asset).is_none()
    };
    let paid = run.changes.iter().any(|change| change.amount.is_negative());
    let bought: Vec<_> = run
        .changes
        .iter()
        .filter(|change| paid && change.amount.is_positive())
        .filter(unlisted)
        .take(MOST_TOKENS_PROBED)
        .collect();
    // An hour on, when a fair token's cooldown is over.
    let mut later = review.executor.clone();
    (later.header.number, later.header.timestamp) = (
        later.header.number.saturating_add(U64::from(300)),
        later.header.timestamp.saturating_add(U64::from(3600)),
    );

    for &Change { asset, amount, .. } in bought {
        // What is minted is a receipt or a debt, which need not be transferable.
        let source = run
            .transfers()
            .map(|(_, transfer)| transfer)
            .find(|transfer| transfer.asset == asset && transfer.from != run.subject);
        let (Some(pool), Some(token)) =
            (source.map(|transfer| transfer.from).filter(|from| !from.is_zero()), asset.token())
        else {
            continue;
        };
        // A pool's books are in two assets. A payout of a token that cannot move is no trade.
        let is_pool = run.frames().any(|frame| frame.from() == Some(pool))
            && run.transfers().any(|(_, paid)| paid.to == pool && paid.asset != asset);
        if !is_pool {
            continue;
        }
        // Rebasing tokens round, so not all of it.
        let amount = U256::saturating_from(
            amount.unsigned_abs() - amount.unsigned_abs() / alloy_primitives::Uint::from(10),
        );
        let mut share = |to: Address| {
            let call = tokens::call(
                run.subject,
                token,
                "transfer(address,uint256)",
                &[to.into_word(), amount.into()],
            );
            let trace = review.probe("honeypot", &later, &run.after, &[call])?.pop()?;
            let flows = Flows::of(&trace);
            let arrived = flows
                .transfers()
                .iter()
                .filter(|moved| (moved.asset, moved.from, moved.to) == (asset, run.subject, to));
            Some(arrived.map(|moved| f64::from(moved.amount)).sum::<f64>() / f64::from(amount))
        };
        let (level, what) = match (share(pool), share(STRANGER)) {
            (Some(sale), _) if sale < 0.1 => (
                Level::Malicious,
                "cannot be sold: sending it back to its pool fails, or next to nothing arrives"
                    .into(),
            ),
            (Some(sale), _) if sale < 0.7 => (
                Level::Suspicious,
                format!("is taxed {:.0}% when it is sold", 100.0 * (1.0 - sale)),
            ),
            (_, Some(transfer)) if transfer < 0.7 => {
                (Level::Suspicious, "cannot be transferred, or is heavily taxed when it is".into())
            }
            _ => continue,
        };
        review.report(
            level,
            Finding::new("honeypot", format!("{token} {what}")).accounts([token, pool]),
        );
    }
}

/// Runs the calls again as a real block would have them, if they look at what a simulator makes up.
pub(super) fn environment(review: &mut Review<'_>, run: &Run<'_>, intent: &Intent) {
    let mut used = [false; 256];
    let blocks = run
        .traces
        .iter()
        .filter_map(|(_, trace)| trace.execution())
        .flat_map(|execution| execution.blocks());
    blocks.for_each(|block| block.opcodes().for_each(|opcode| used[usize::from(opcode)] = true));

    type Vary = fn(&mut Executor, &mut [Transaction]);
    let variants: [(&str, &[usize], Vary); 3] = [
        ("the block's coinbase", &[0x41], |executor, _| executor.header.miner = STRANGER),
        ("the gas price", &[0x3a, 0x48], |executor, calls| {
            let price = executor
                .header
                .base_fee_per_gas
                .unwrap_or_default()
                .saturating_add(U64::from(1_000_000_000));
            executor.header.base_fee_per_gas = Some(price);
            calls.iter_mut().for_each(|call| {
                (call.max_fee_per_gas, call.gas_price) =
                    (None, Some(U128::from(price) * U128::from(2)))
            });
        }),
        ("the time", &[0x42, 0x43], |executor, _| {
            executor.header.timestamp = executor.header.timestamp.saturating_add(U64::from(120));
            executor.header.number = executor.header.number.saturating_add(U64::from(10));
        }),
    ];
    for (what, _, vary) in
        variants.into_iter().filter(|(_, opcodes, _)| opcodes.iter().any(|&opcode| used[opcode]))
    {
        let (mut executor, mut calls, mut state) =
            (review.executor.clone(), intent.calls.clone(), run.before.clone());
        vary(&mut executor, &mut calls);
        state.insert_account(STRANGER, Account::default());
        for call in &calls {
            let fee = U256::from(call.gas_price.unwrap_or_default())
                * U256::from(call.gas.map_or(1 << 30, |gas| gas.to::<u64>()));
            state.insert_account(
                call.from,
                state.account(call.from).unwrap_or_default().funded(fee),
            );
        }
        // A failure, as at a deadline, takes nothing.
        let Some(traces) = review
            .probe("environment", &executor, &state, &calls)
            .filter(|traces| traces.iter().all(|trace| !trace.reverted()))
        else {
            continue;
        };
        let flows: Vec<_> = traces.iter().map(Flows::of).collect();
        let failed = run.traces.iter().any(|(_, trace)| trace.reverted());
        if let Some(worse) = worse(
            &run.changes,
            &net_changes(flows.iter().flat_map(Flows::changes), run.subject),
            failed,
        ) {
            let message = format!(
                "the outcome depends on {what}, as when a contract fools simulators: in a real block it may be worse in {worse}"
            );
            review.report(
                Level::Suspicious,
                Finding::new("simulation-evasion", message).accounts(worse.token()),
            );
        }
    }
}

/// An asset in which the other outcome is far worse: half the gain or less, or twice the loss.
fn worse(simulated: &[Change], other: &[Change], simulation_failed: bool) -> Option<Asset> {
    // A call that fails now and works a little later, at a fair price, is no trick.
    if simulation_failed && other.iter().any(|change| change.amount.is_positive()) {
        return None;
    }
    // A mint may give another id at another time.
    let collection =
        |asset: Asset| asset.token().map_or(Asset::Native, |token| Asset::Erc20 { token });
    let mut amounts = HashMap::<Asset, [f64; 2]>::default();
    let signed = |amount: Net| {
        f64::from(amount.unsigned_abs()) * if amount.is_negative() { -1.0 } else { 1.0 }
    };
    for (side, changes) in [simulated, other].into_iter().enumerate() {
        changes.iter().for_each(|change| {
            amounts.entry(collection(change.asset)).or_default()[side] += signed(change.amount)
        });
    }
    amounts
        .into_iter()
        .filter(|&(_, [expected, real])| {
            real < expected && real <= expected * if expected > 0.0 { 0.5 } else { 2.0 }
        })
        .map(|(asset, _)| asset)
        .min()
}
