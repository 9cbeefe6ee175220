//! The transfers, summed by payer, payee and asset.

use foldhash::HashMap;
use txguard_trace::{Address, Asset, Flows, FrameId};

use crate::Explanation;

pub(crate) struct Route {
    pub(crate) ends: [Address; 2],
    asset: Asset,
    amount: f64,
    times: usize,
    /// The first transfer's.
    pub(crate) frame: Option<FrameId>,
}

impl Explanation<'_> {
    /// In the order of their first transfers.
    pub(crate) fn routes(&self) -> Vec<Route> {
        let (mut routes, mut places) = (Vec::<Route>::new(), HashMap::default());
        for transfer in Flows::of(self.trace).transfers() {
            let (ends, asset) = ([transfer.from, transfer.to], transfer.asset);
            let place = *places.entry((ends, asset)).or_insert(routes.len());
            if place == routes.len() {
                routes.push(Route { ends, asset, amount: 0.0, times: 0, frame: transfer.frame });
            }
            routes[place].amount += f64::from(transfer.amount);
            routes[place].times += 1;
        }
        routes
    }

    pub(crate) fn caption(&self, route: &Route) -> String {
        let amount = self.amount(route.asset, route.amount);
        if route.times > 1 { format!("{amount} in {} transfers", route.times) } else { amount }
    }

    /// Dollars; 0 for an asset without a listed price.
    pub(crate) fn worth(&self, route: &Route) -> f64 {
        self.prices
            .get(self.trace.tx().chain_id, route.asset)
            .map_or(0.0, |price| price.value(route.amount))
    }
}
