//! What the sender's contracts do. A public contract does one job, on what its caller names; an
//! exploit's runs a script through other people's contracts.

use memchr::memmem;
use txguard_trace::{Purpose, abi::Words};

use super::{Sink, is_round, variety};
use crate::scene::{Call, SENDER, Scene};

const PURPOSES: [(&str, Purpose); 13] = [
    ("crew_transfers", Purpose::Transfer),
    ("crew_approvals", Purpose::Approve),
    ("crew_pool_swaps", Purpose::PoolSwap),
    ("crew_routed_swaps", Purpose::Route),
    ("crew_deposits", Purpose::Deposit),
    ("crew_withdrawals", Purpose::Withdraw),
    ("crew_claims", Purpose::Claim),
    ("crew_mints_and_burns", Purpose::Supply),
    ("crew_borrows", Purpose::Borrow),
    ("crew_repayments", Purpose::Repay),
    ("crew_liquidations", Purpose::Liquidate),
    ("crew_flash_loans", Purpose::FlashLoan),
    ("crew_syncs", Purpose::Sync),
];

/// Each costs a search of the call data.
const MOST_TARGETS_SOUGHT: usize = 16;

pub(super) fn analyse(scene: &Scene<'_>, out: &mut Sink<'_>) {
    let by_crew = |call: &&Call<'_>| {
        call.caller != SENDER && scene.in_crew(call.caller) && !scene.in_crew(call.callee)
    };
    let involved = |call: &Call<'_>| scene[call.callee].is_party || scene[call.callee].acts;
    let orders: Vec<_> = scene
        .calls
        .iter()
        .filter(by_crew)
        .filter(|call| {
            call.actions > 0 || (!call.only_reads() && involved(call) && call.purpose.is_some())
        })
        .collect();

    out.sign("crew_orders", orders.len());
    let (functions, most_repeated) =
        variety(orders.iter().map(|call| (call.callee, call.function)));
    out.fact("crew_functions", functions);
    out.fact("crew_most_repeated", most_repeated);
    let substantial = || orders.iter().filter(|call| call.actions > 1);
    out.sign(
        "crew_most_repeated_operation",
        variety(substantial().map(|call| (call.callee, call.function))).1,
    );
    let mut operations: Vec<_> = orders
        .iter()
        .filter(|call| {
            !call.is(Purpose::Transfer)
                && !call.is(Purpose::Approve)
                && !scene.is_listed_token(call.callee)
        })
        .map(|call| (call.callee, call.function))
        .collect();
    operations.sort_unstable();
    operations.dedup();
    out.sign(
        "crew_functions_of_one_contract",
        variety(operations.iter().map(|(callee, _)| callee)).1,
    );
    out.fact(
        "crew_unknown_functions",
        variety(
            orders
                .iter()
                .filter(|call| call.purpose.is_none() && call.function != 0)
                .map(|call| call.function),
        )
        .0,
    );
    out.fact("crew_coin_payments", orders.iter().filter(|call| call.is_payment()).count());
    for (name, purpose) in PURPOSES {
        // Wrapping and unwrapping the coin is no deposit.
        let wraps = |call: &Call<'_>| {
            matches!(purpose, Purpose::Deposit | Purpose::Withdraw)
                && scene.is_listed_token(call.callee)
        };
        out.fact(name, orders.iter().filter(|call| call.is(purpose) && !wraps(call)).count());
    }
    let unlimited = |call: &&&Call<'_>| {
        call.is(Purpose::Approve) && call.frame.arguments().get(1).is_some_and(|word| word[0] > 0)
    };
    out.sign("crew_unlimited_approvals", orders.iter().filter(unlimited).count());
    out.fact(
        "crew_inner_calls",
        scene
            .actions()
            .filter(|call| {
                call.depth > 0
                    && call.function != 0
                    && scene.in_crew(call.caller)
                    && scene.in_crew(call.callee)
            })
            .count(),
    );
    let set_up = |call: &&Call<'_>| {
        call.actions == 0
            && !call.only_reads()
            && call.function != 0
            && call.frame.output().is_empty()
            && involved(call)
    };
    out.sign(
        "crew_setup_calls",
        variety(
            scene
                .calls
                .iter()
                .filter(by_crew)
                .filter(set_up)
                .map(|call| (call.callee, call.function)),
        )
        .0,
    );

    // A script looks at what others hold, and then takes exactly that.
    let balances = || {
        scene
            .calls
            .iter()
            .filter(by_crew)
            .filter(|call| call.is(Purpose::Balance) && scene[call.callee].is_token)
    };
    let holder = |call: &Call<'_>| scene.account(call.frame.arguments().address(0)?);
    let losers = balances()
        .filter(|call| Words(call.frame.output()).get(0).is_some_and(|word| *word != [0; 32]))
        .filter_map(holder);
    out.sign(
        "crew_reads_losers_balance",
        losers
            .filter(|&holder| scene.is_outsider(holder) && scene[holder].tally.only_loses())
            .count()
            .min(3),
    );

    // A script's amounts are typed in or are all there is, and it needs no guard against slippage.
    let paid = || {
        scene.moves.iter().filter(|moved| {
            moved.amount > 1e3 && (scene.in_crew(moved.from) || scene.in_crew(moved.to))
        })
    };
    out.fact(
        "round_amounts",
        variety(paid().filter(|moved| is_round(moved.amount)).map(|moved| moved.amount.to_bits()))
            .0,
    );
    out.sign(
        "whole_balances_taken",
        paid()
            .filter(|moved| {
                scene.is_outsider(moved.from)
                    && scene[moved.ends[0]]
                        .opening
                        .is_some_and(|opening| (0.98 * opening..=opening).contains(&moved.amount))
            })
            .count(),
    );
    let unguarded = |call: &&&Call<'_>| {
        call.is(Purpose::Route)
            && call
                .frame
                .arguments()
                .iter()
                .take(2)
                .any(|word| word[..31] == [0; 31] && word[31] <= 1)
    };
    out.sign("unguarded_swaps", orders.iter().filter(unguarded).count());

    let data = scene.call_data();
    let mut targets: Vec<_> = orders
        .iter()
        .filter(|call| call.function != 0 && !scene.is_listed_token(call.callee))
        .map(|call| call.callee)
        .collect();
    targets.sort_unstable();
    targets.dedup();
    out.fact("crew_targets", targets.len());
    targets.truncate(MOST_TARGETS_SOUGHT);
    let unnamed = targets
        .iter()
        .filter(|&&target| memmem::find(data, scene[target].address.as_slice()).is_none())
        .count();
    out.sign("crew_unnamed_targets", unnamed);
    out.fact("crew_named_targets", targets.len() - unnamed);
    out.fact("call_data_words", data.len() / 32);
    out.sign("orders_per_word", orders.len() as f64 / (1 + data.len() / 32) as f64);
    out.fact("packed_call_data", data.len() > 4 && data.len() % 32 != 4);
}
