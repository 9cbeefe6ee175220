//! The checks, and the simulation that most of them read.

mod control;
mod grants;
mod orders;
mod outflow;
mod probes;
mod tokens;

use foldhash::HashMap;
use txguard_detect::{Finding, poisoning};
use txguard_evm::{Account, Executor, Need, Overlay, Simulation, State, Transaction};
use txguard_trace::{
    Address, Asset, Change, Flows, Frame, Net, Purpose, Trace, Transfer, abi::Words,
};

use crate::{
    Error, History,
    request::Intent,
    review::{Level, Review},
};

/// A request's calls, executed.
struct Run<'a> {
    subject: Address,
    traces: Vec<(Flows, Trace)>,
    /// The subject's net changes over all of them.
    changes: Vec<Change>,
    before: Overlay<'a>,
    after: Overlay<'a>,
}

impl Run<'_> {
    fn transfers(&self) -> impl Iterator<Item = (&Trace, &Transfer)> + Clone {
        self.traces.iter().flat_map(|(flows, trace)| {
            flows.transfers().iter().map(move |transfer| (trace, transfer))
        })
    }

    /// The frames whose effects stand.
    fn frames(&self) -> impl Iterator<Item = Frame<'_>> {
        self.traces.iter().flat_map(|(_, trace)| trace.frames()).filter(|frame| !frame.reverted())
    }
}

pub(crate) fn judge(review: &mut Review<'_>, intent: &Intent) -> Result<(), Error> {
    review.hash = intent.hash;
    if intent.blind {
        review.report(
            Level::Suspicious,
            Finding::new(
                "blind-signature",
                "what is signed cannot be read: it may be a transaction, a permit or an order",
            ),
        );
    }
    let other_chain = intent.chain_id.filter(|chain| *chain != review.env.chain_id);
    if let Some(chain) = other_chain {
        review.report(
            Level::Suspicious,
            Finding::new(
                "other-chain",
                format!(
                    "the signature is for chain {chain}, and the wallet is on chain {}",
                    review.env.chain_id
                ),
            ),
        );
    }
    control::delegations(review, intent);
    intent.orders.iter().for_each(|order| orders::check(review, order));

    let mut payees: Vec<_> = intent.calls.iter().flat_map(named_payees).collect();
    payees.extend(intent.permits.iter().map(|&(_, spender, _)| spender));
    let mut judged = Ok(());
    if other_chain.is_none() {
        judged = judge_effects(review, intent, &mut payees);
    } else {
        // This chain's state says nothing of another's.
        if !intent.calls.is_empty() {
            review.lack::<()>("simulation", []);
        }
        if !intent.permits.is_empty() {
            review.lack::<()>("spender-code", []);
        }
    }
    look_alikes(review, intent.subject, payees);
    judged.and(intent.unknown.clone().map_or(Ok(()), |schema| Err(Error::Schema(schema))))
}

/// Whom a call pays or approves, as far as that shows without running it.
fn named_payees(call: &Transaction) -> impl Iterator<Item = Address> {
    let to_token = call.input.split_first_chunk().filter(|(selector, _)| {
        matches!(Purpose::of((**selector).into()), Some(Purpose::Transfer | Purpose::Approve))
    });
    // `transferFrom` names the payee second.
    let arguments = to_token.map_or(Words(&[]), |(_, arguments)| Words(arguments));
    let payee = usize::from(arguments.address(0) == Some(call.from));
    call.to.into_iter().chain(arguments.address(payee))
}

/// The checks that read the chain's state. They add whom the request turns out to pay or approve.
fn judge_effects(
    review: &mut Review<'_>,
    intent: &Intent,
    payees: &mut Vec<Address>,
) -> Result<(), Error> {
    let (mut permits, mut state) = (intent.permits.clone(), review.state());
    let ordered = intent.orders.iter().flat_map(|order| orders::changes(order, intent.subject));
    let mut changes = net_changes(ordered, intent.subject);
    if let Some(run) = simulate(review, intent)? {
        outflow::check(review, &run, intent);
        control::check(review, &run, intent);
        probes::honeypots(review, &run);
        probes::environment(review, &run, intent);
        permits.extend(grants::made_in(&run));
        let sent = run.transfers().filter(|(_, transfer)| transfer.from == run.subject);
        payees.extend(sent.map(|(_, transfer)| transfer.to));
        (changes, state) = (run.changes, run.after);
    }
    review.assets =
        changes.into_iter().map(|change| tokens::change(review, &state, change)).collect();
    permits.iter().for_each(|&permit| grants::check(review, &state, permit));
    payees.extend(permits.iter().map(|&(_, spender, _)| spender));
    Ok(())
}

/// Runs the calls, if there are any.
fn simulate<'a>(review: &mut Review<'a>, intent: &Intent) -> Result<Option<Run<'a>>, Error> {
    if intent.calls.is_empty() {
        return Ok(None);
    }
    let mut before = review.state();
    let account = |address| {
        review
            .env
            .state
            .account(address)
            .ok_or(txguard_evm::Error::Missing(vec![Need::Account(address)]))
    };
    let delegation = intent
        .delegations
        .last()
        .map(|(_, delegate)| [&[0xef, 1, 0], &delegate[..]].concat().into());
    let borrowed =
        intent.borrows_code.map(account).transpose()?.map(|lender: Account| lender.code());
    if let Some(code) = borrowed.or(delegation) {
        before.insert_account(intent.subject, account(intent.subject)?.with_code(code));
    }

    let mut after = before.clone();
    let Simulation { traces, met_unknown_opcode } =
        Executor { detail: true, ..review.executor.clone() }
            .simulate_on(&mut after, &intent.calls)?;
    if met_unknown_opcode {
        review.doubt(Error::Opcode);
    }
    if intent.needs_code && after.account(intent.subject).is_none_or(|own| own.code().is_empty()) {
        review.doubt(Error::NoCode(intent.subject));
    }
    review.frames = traces.iter().map(|trace| trace.frames().len()).sum();
    for (number, root) in
        (1..).zip(traces.iter().filter_map(Trace::root)).filter(|(_, root)| root.reverted())
    {
        let reason = root.revert_reason().map_or_else(
            || root.failure().map_or("", |failure| failure.message()).into(),
            |reason| format!("{reason:.200?}"),
        );
        let which =
            if traces.len() > 1 { format!("call {number}") } else { "the transaction".into() };
        review.report(
            Level::Notice,
            Finding::new("reverts", format!("{which} will fail: {reason}")).frames([root.id()]),
        );
    }
    let traces: Vec<_> = traces.into_iter().map(|trace| (Flows::of(&trace), trace)).collect();
    Ok(Some(Run {
        subject: intent.subject,
        changes: net_changes(traces.iter().flat_map(|(flows, _)| flows.changes()), intent.subject),
        traces,
        before,
        after,
    }))
}

/// The sums of one account's changes, in order of first appearance.
fn net_changes(all: impl Iterator<Item = Change>, account: Address) -> Vec<Change> {
    let (mut changes, mut places) = (Vec::new(), HashMap::<Asset, usize>::default());
    for change in all.filter(|change| change.account == account) {
        let place = *places.entry(change.asset).or_insert(changes.len());
        if place == changes.len() {
            changes.push(Change { amount: Net::ZERO, ..change });
        }
        changes[place].amount += change.amount;
    }
    changes.retain(|change| !change.amount.is_zero());
    changes
}

fn look_alikes(review: &mut Review<'_>, subject: Address, mut addresses: Vec<Address>) {
    let history =
        History::new(subject, review.env.history, Some(review.env.chain_id), review.env.prices);
    addresses.sort_unstable();
    addresses.dedup();
    for address in addresses {
        if let Some(real) = history
            .imitated_by(address)
            .or(poisoning::looks_like(address, subject).then_some(subject))
        {
            let finding = Finding::new(
                poisoning::KIND,
                format!(
                    "{address} is not {real}, which this account deals with: only their ends are the same"
                ),
            );
            review.report(Level::Malicious, finding.accounts([address, real]));
        }
    }
}
