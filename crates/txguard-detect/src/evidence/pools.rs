//! Bent prices: a pool is pushed, someone relies on it, and it is pushed back.

use foldhash::HashSet;
use txguard_trace::{Purpose, abi::Words};

use super::{Rank, Sink, best, highest};
use crate::{
    Finding,
    scene::{AccountId, Call, Move, Position, SUPPLY, Scene},
};

/// The first and last trades with a pool that went both ways.
struct RoundTrip<'s> {
    pool: AccountId,
    moves: [&'s Move; 2],
    /// The largest share of its stock that one trade took.
    impact: f64,
}

pub(super) fn analyse(scene: &Scene<'_>, out: &mut Sink<'_>) {
    let stocks = || scene.positions.iter().filter(|position| scene[position.account].is_pool);
    let trips =
        if stocks().any(|position| position.turns > 0) { round_trips(scene) } else { Vec::new() };
    let impact = |moved: &Move| impact(scene, moved);
    out.fact("pools", scene.accounts.iter().filter(|account| account.is_pool).count());
    out.sign("largest_price_impact", highest(scene.moves.iter().map(impact)));
    out.sign("round_trips", trips.len());
    out.sign("largest_round_trip_impact", highest(trips.iter().map(|trip| trip.impact)));
    out.sign(
        "largest_round_trip",
        highest(
            stocks()
                .map(|position| scene.value(position.asset, position.inflow.min(position.outflow))),
        ),
    );
    out.sign("most_pool_turns", stocks().map(|position| position.turns).max().unwrap_or(0));

    let readings = readings(scene, &trips);
    out.sign("reads_of_moved_pool", readings.len());

    // A token that burns or moves a pool's balance behind its back sets the price at will.
    let behind_back = |moved: &&Move| {
        scene[moved.from].is_pool
            && scene[moved.call].caller != moved.from
            && moved.transfer.log.is_some()
            && scene[moved.call].callee != moved.from
    };
    let taken = || scene.moves.iter().filter(behind_back).filter(|moved| !scene.in_party(moved.to));
    out.sign("pool_stock_taken_unasked", highest(taken().map(impact)));

    out.finding(|| {
        let read = best(readings.iter(), |(trip, _)| trips[*trip].impact);
        let trip = read
            .map(|(trip, _)| &trips[*trip])
            .or(best(trips.iter().filter(|trip| trip.impact > 0.2), |trip| trip.impact))?;
        let size = if trip.impact >= 0.01 {
            format!(" by {:.0}% of its stock", 100.0 * trip.impact)
        } else {
            String::new()
        };
        let reader = read.map_or(String::new(), |(_, call)| {
            format!(", read by {} while it is off,", scene.name(call.caller))
        });
        let finding = Finding::new(
            "price-manipulation",
            format!("pool {} is pushed{size}{reader} and pushed back", scene.name(trip.pool)),
        )
        .frames(
            trip.moves
                .map(|moved| scene.frame_of(moved))
                .into_iter()
                .chain(read.map(|(_, call)| call.frame.id())),
        )
        .accounts(
            [trip.pool]
                .into_iter()
                .chain(read.map(|(_, call)| call.caller))
                .map(|account| scene[account].address),
        )
        .amounts([trip.moves[0].gain()]);
        Some((if read.is_some() { Rank::Likely } else { Rank::Possible }, finding))
    });
}

fn impact(scene: &Scene<'_>, moved: &Move) -> f64 {
    let Position { opening, had_stock, .. } = scene[moved.ends[0]];
    opening
        .filter(|&opening| opening > 0.0 && had_stock && scene[moved.from].is_pool)
        .map_or(0.0, |opening| (moved.amount / opening).min(1.0))
}

fn round_trips<'s>(scene: &'s Scene<'_>) -> Vec<RoundTrip<'s>> {
    let mut turned = scene.per_account(0);
    scene
        .positions
        .iter()
        .filter(|position| position.turns > 0)
        .for_each(|position| turned[position.account.index()] += 1);
    let (mut trips, mut places) = (Vec::<RoundTrip<'_>>::new(), scene.per_account(None));
    for moved in &scene.moves {
        for pool in [moved.from, moved.to]
            .into_iter()
            .filter(|pool| scene[*pool].is_pool && turned[pool.index()] > 1)
        {
            let place = *places[pool.index()].get_or_insert(trips.len());
            if place == trips.len() {
                trips.push(RoundTrip { pool, moves: [moved; 2], impact: 0.0 });
            }
            trips[place].moves[1] = moved;
            trips[place].impact = trips[place].impact.max(if pool == moved.from {
                impact(scene, moved)
            } else {
                0.0
            });
        }
    }
    trips.sort_by_key(|trip| trip.pool);
    trips
}

/// Each outsider's first look at a pool in the middle of its round trip, with the trip's index.
/// Routers look too, but only to trade.
fn readings<'s, 't>(scene: &'s Scene<'t>, trips: &[RoundTrip<'_>]) -> Vec<(usize, &'s Call<'t>)> {
    if trips.is_empty() {
        return Vec::new();
    }
    let mut seen: HashSet<_> = scene.actions().map(|call| (call.caller, call.callee)).collect();
    let looks = scene
        .calls
        .iter()
        .filter(|call| call.actions == 0 && call.function != 0 && scene.is_outsider(call.caller));
    looks
        .filter_map(|call| {
            let holder = || scene.account(call.frame.arguments().address(0)?);
            let pool = if call.is(Purpose::Balance) { holder()? } else { call.callee };
            let index = trips.binary_search_by_key(&pool, |trip| trip.pool).ok()?;
            let [first, last] = trips[index].moves.map(|moved| moved.time);
            // A router that is only asked for a quote answers for whoever asked.
            let quotes = scene[call.parent].is(Purpose::Price)
                && scene.is_outsider(scene[call.parent].caller);
            let reader = if quotes { &scene[call.parent] } else { call };
            let names_account = Words(call.frame.output())
                .address(0)
                .and_then(|address| scene.account(address))
                .is_some_and(|account| account != SUPPLY);
            let meanwhile = !names_account
                && first < call.id
                && call.id < last
                && reader.caller != pool
                && !call.is(Purpose::Read);
            (meanwhile && seen.insert((reader.caller, pool))).then_some((index, reader))
        })
        .collect()
}
