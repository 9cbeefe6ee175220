//! Callbacks and hooks that come from someone who has no business making them. A contract that
//! does not check who calls its callback takes any claim of a swap, a loan or a payment on trust.

use txguard_trace::Purpose;

use super::{Rank, Sink};
use crate::{
    Finding,
    scene::{Call, Scene},
};

pub(super) fn analyse(scene: &Scene<'_>, out: &mut Sink<'_>) {
    // A pool, a lender or a token may be what the sender called, and then it rightly calls back.
    let has_cause = |call: &Call<'_>| {
        let (caller, during) = (&scene[call.caller], &scene[call.parent]);
        caller.is_token || caller.is_pool || (call.depth > 0 && during.purpose.is_some())
    };
    let forged = |call: &&Call<'_>| {
        (call.is(Purpose::Callback) || call.is(Purpose::Hook))
            && scene.in_crew(call.caller)
            && (call.depth == 0 || !scene.in_crew(call.callee))
            && !has_cause(call)
    };
    let forgery = scene.actions().find(forged);
    out.rare_sign(forgery.is_some());
    out.finding(|| {
        let call = forgery?;
        let message = format!(
            "{} acts on a {} from {}, which is no pool, lender or token",
            scene.name(call.callee),
            scene.function_name(call),
            scene.name(call.caller)
        );
        let finding = Finding::new("access-control", message).frames([call.frame.id()]);
        Some((Rank::Likely, finding.accounts([scene[call.callee].address])))
    });
}
