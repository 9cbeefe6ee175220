//! Flash loans and flash swaps, known by their shape: money goes out, the borrower is called and
//! works with it, and the lender is paid before the call returns.

use txguard_trace::Purpose;

use super::{Rank, Sink, best, highest};
use crate::{
    Finding,
    scene::{Call, Move, Scene},
};

struct Loan<'s, 't> {
    lent: &'s Move,
    repaid: &'s Move,
    callback: &'s Call<'t>,
}

impl Loan<'_, '_> {
    /// A flash swap is paid for in another asset.
    fn is_swap(&self) -> bool {
        self.lent.asset != self.repaid.asset
    }
}

/// A lender pays out a few assets at most before it calls back.
const MOST_MOVES_BACK: usize = 12;

fn find<'s, 't>(scene: &'s Scene<'t>) -> Vec<Loan<'s, 't>> {
    let loan = |callback: &'s Call<'t>| {
        let lending = &scene[callback.parent];
        let start = scene.moves.partition_point(|moved| moved.time < callback.id);
        let within = |moved: &&Move| lending.frame.contains(scene[moved.time].frame.id());
        let mut before = scene.moves[..start].iter().rev().take(MOST_MOVES_BACK).take_while(within);
        let lent = before.find(|moved| moved.to == callback.callee && moved.from != moved.to)?;
        // Repayment is among the last things that happen.
        let end = start + scene.moves[start..].partition_point(|moved| within(&moved));
        let mut back = scene.moves[start..end]
            .iter()
            .rev()
            .take(4 * MOST_MOVES_BACK)
            .filter(|moved| moved.to == lent.from);
        let in_kind = back
            .clone()
            .find(|moved| moved.asset == lent.asset && moved.amount >= 0.999 * lent.amount);
        let repaid = in_kind.or_else(|| back.find(|moved| moved.asset != lent.asset))?;
        Some(Loan { lent, repaid, callback })
    };
    // A callback that only pays its pool is an ordinary swap.
    scene
        .actions()
        .filter(|call| {
            call.depth > 0
                && call.actions > 2
                && call.caller != call.callee
                && (call.outer.is_some() || call.is(Purpose::Callback))
        })
        .filter_map(loan)
        .collect()
}

pub(super) fn analyse(scene: &Scene<'_>, out: &mut Sink<'_>) {
    let loans = find(scene);
    let worth = |loan: &&Loan<'_, '_>| scene.value(loan.lent.asset, loan.lent.amount);
    let in_kind = || loans.iter().filter(|loan| !loan.is_swap());
    out.sign("flash_loans", in_kind().count());
    out.sign("largest_flash_loan", highest(in_kind().map(|loan| worth(&loan))));
    out.fact("flash_swaps", loans.len() - in_kind().count());
    out.sign("actions_on_credit", in_kind().map(|loan| loan.callback.actions).max().unwrap_or(0));

    let callbacks = || {
        scene.actions().filter(|call| {
            call.depth > 0 && scene.in_crew(call.callee) && !scene.in_crew(call.caller)
        })
    };
    out.sign("actions_in_callback", callbacks().map(|call| call.actions - 1).max().unwrap_or(0));
    out.sign(
        "actions_in_unusual_callback",
        callbacks()
            .filter(|call| !call.is(Purpose::Callback))
            .map(|call| call.actions - 1)
            .max()
            .unwrap_or(0),
    );

    out.finding(|| {
        let Loan { lent, repaid, callback } =
            best(in_kind(), worth).or(best(loans.iter(), worth))?;
        let message = format!(
            "{} borrows {} from {} and repays it within the call{}",
            scene.name(lent.to),
            scene.amount(lent.asset, lent.amount),
            scene.name(lent.from),
            if loans.len() > 1 {
                format!(", the largest of {} loans", loans.len())
            } else {
                String::new()
            },
        );
        let finding = Finding::new("flash-loan", message).frames([
            scene.frame_of(lent),
            callback.frame.id(),
            scene.frame_of(repaid),
        ]);
        Some((
            Rank::Background,
            finding.accounts([lent.transfer.to, lent.transfer.from]).amounts([lent.gain()]),
        ))
    });
}
