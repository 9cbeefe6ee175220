//! A contract hands control to the sender's side, which uses it before it has finished.

use foldhash::HashSet;
use txguard_trace::{Access, B256, Execution, Purpose, U256};

use super::{Rank, Sink, best};
use crate::{
    Finding,
    scene::{Call, CallId, Scene},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// Another contract reads the unfinished one.
    ReadOnly,
    /// Another contract acts on the unfinished one.
    CrossContract,
    CrossFunction,
    SameFunction,
}

struct Reentry<'s, 't> {
    kind: Kind,
    outer: &'s Call<'t>,
    /// The call by which control passed to the crew.
    handover: &'s Call<'t>,
    inner: &'s Call<'t>,
}

impl Reentry<'_, '_> {
    /// Pools and lenders call back by design, and expect to be used meanwhile.
    fn is_invited(&self) -> bool {
        self.handover.is(Purpose::Callback)
    }

    /// A slot that the inner call read, and that the outer one wrote only afterwards. That is the
    /// fault itself, but only a local replay records storage.
    fn stale_slot(&self, scene: &Scene<'_>) -> Option<U256> {
        let (outer, inner) = (self.outer.frame, self.inner.frame);
        let of_victim = |access: &&Access| {
            scene
                .trace
                .frame(access.frame)
                .is_some_and(|frame| frame.context() == outer.context() && !frame.reverted())
        };
        let accesses =
            || scene.trace.execution().into_iter().flat_map(Execution::storage).filter(of_victim);
        let read: HashSet<_> = accesses()
            .filter(|access| !access.write && inner.contains(access.frame))
            .map(|access| access.slot)
            .collect();
        let late = |access: &&Access| {
            access.write
                && outer.contains(access.frame)
                && access.after >= self.handover.frame.subtree().end
                && !self.handover.frame.contains(access.frame)
        };
        accesses().filter(late).map(|access| access.slot).find(|slot| read.contains(slot))
    }
}

fn find<'s, 't>(scene: &'s Scene<'t>) -> Vec<Reentry<'s, 't>> {
    if scene.calls.iter().all(|call| call.outer.is_none()) {
        return Vec::new();
    }
    // For each call, the innermost one at or above it in which an outsider called the crew.
    let mut handovers = Vec::<Option<CallId>>::with_capacity(scene.calls.len());
    let mut found = Vec::new();
    for inner in &scene.calls {
        let above = handovers.get(inner.parent.index()).copied().flatten();
        let hands_over = scene.in_crew(inner.callee) && !scene.in_crew(inner.caller);
        handovers.push(if hands_over { Some(inner.id) } else { above });
        let (Some(outer), Some(handover)) = (inner.outer, above) else { continue };
        if scene.in_crew(inner.callee) || handover < outer || scene[handover].actions == 0 {
            continue;
        }
        let (outer, handover, direct) =
            (&scene[outer], &scene[handover], scene.in_crew(inner.caller));
        let kind = match inner.actions {
            0 if direct || scene[inner.parent].actions == 0 && !inner.is(Purpose::Price) => {
                continue;
            }
            0 => Kind::ReadOnly,
            _ if outer.function == inner.function => Kind::SameFunction,
            _ if direct => Kind::CrossFunction,
            _ => Kind::CrossContract,
        };
        found.push(Reentry { kind, outer, handover, inner });
    }
    found
}

pub(super) fn analyse(scene: &Scene<'_>, out: &mut Sink<'_>) {
    let found = find(scene);
    let uninvited =
        |kind| found.iter().filter(|entry| entry.kind == kind && !entry.is_invited()).count();
    out.sign("reentries_same_function", uninvited(Kind::SameFunction));
    out.sign(
        "reentries_cross_function",
        uninvited(Kind::CrossFunction) + uninvited(Kind::CrossContract),
    );
    out.sign("reentries_read_only", uninvited(Kind::ReadOnly));
    out.fact(
        "reentries_invited",
        found.iter().filter(|entry| entry.is_invited() && entry.kind != Kind::ReadOnly).count(),
    );

    // The attacker may be a contract that the victim was told to call, and so not in the crew.
    let recursive = |call: &&Call<'_>| {
        call.caller != call.callee
            && !call.is(Purpose::Callback)
            && call.actions > 1
            && call.outer.is_some_and(|outer| scene[outer].function == call.function)
    };
    out.sign("recursions", scene.actions().filter(recursive).count());
    let hooks = || {
        scene.actions().filter(|call| {
            call.actions > 1
                && call.depth > 0
                && (call.is(Purpose::Hook) || call.is_payment())
                && call.outer.is_some()
        })
    };
    out.sign("actions_in_hooks", hooks().map(|call| call.actions - 1).max().unwrap_or(0));
    out.rare_sign(hooks().next().is_some());

    out.finding(|| {
        let Some(entry @ Reentry { kind, outer, handover, inner }) =
            best(found.iter().filter(|entry| !entry.is_invited()), |entry| {
                f64::from(entry.kind as u8)
            })
        else {
            let inner = scene.actions().find(recursive)?;
            let message = format!(
                "{} of {} is entered again through {} before it returns",
                scene.function_name(inner),
                scene.name(inner.callee),
                scene.name(inner.caller)
            );
            let finding = Finding::new("reentrancy", message)
                .frames([scene[inner.outer?].frame.id(), inner.frame.id()]);
            return Some((
                Rank::Possible,
                finding
                    .accounts([inner.callee, inner.caller].map(|account| scene[account].address)),
            ));
        };
        let how = match kind {
            Kind::SameFunction => "enters the same function again".into(),
            Kind::CrossFunction => format!("enters it again by {}", scene.function_name(inner)),
            Kind::CrossContract => {
                format!("has {} call its {}", scene.name(inner.caller), scene.function_name(inner))
            }
            Kind::ReadOnly => format!("has {} read its unfinished state", scene.name(inner.caller)),
        };
        let times = found
            .iter()
            .filter(|entry| entry.kind == *kind && entry.inner.callee == inner.callee)
            .count();
        let message = format!(
            "{} passes control to {} during {}, which {how}{}",
            scene.name(outer.callee),
            scene.name(handover.callee),
            scene.function_name(outer),
            if times > 1 { format!(", {times} times") } else { String::new() },
        );
        let stale = entry.stale_slot(scene).map(|slot| {
            format!(
                "; storage confirms it: slot {:#} is read before the first call writes it",
                B256::from(slot)
            )
        });
        let finding = Finding::new("reentrancy", message + &stale.unwrap_or_default())
            .frames([outer, handover, inner].map(|call| call.frame.id()));
        Some((
            Rank::Telling,
            finding.accounts([outer, handover].map(|call| scene[call.callee].address)),
        ))
    });
}
