//! How much the transaction does.

use txguard_trace::CallKind;

use super::{Sink, variety};
use crate::scene::Scene;

pub(super) fn analyse(scene: &Scene<'_>, out: &mut Sink<'_>) {
    out.sign("actions", scene.calls.first().map_or(0, |root| root.actions));
    out.sign("action_depth", scene.actions().map(|call| call.depth).max().unwrap_or(0));
    out.fact("acting_contracts", scene.accounts.iter().filter(|account| account.acts).count());
    out.fact("transfers", scene.moves.len());
    out.fact("assets", scene.assets.len());
    let (routes, busiest) = variety(scene.moves.iter().map(|moved| moved.ends));
    out.fact("transfer_routes", routes);
    out.sign("most_repeated_transfer", busiest);

    let created = || scene.accounts.iter().filter(|account| account.created);
    out.fact("created", created().count());
    out.sign("created_and_acting", created().any(|account| account.acts));
    out.sign("created_and_paid", created().any(|account| account.is_party && account.acts));
    out.sign(
        "constructor_actions",
        scene
            .actions()
            .filter(|call| call.frame.kind().is_create())
            .map(|call| call.actions - 1)
            .max()
            .unwrap_or(0),
    );
    out.fact("deploys", scene.calls.first().is_some_and(|root| root.frame.kind().is_create()));
    let destroyed = scene.actions().filter(|call| call.frame.kind() == CallKind::SelfDestruct);
    out.sign("created_and_destroyed", destroyed.filter(|call| scene[call.caller].created).count());
}
