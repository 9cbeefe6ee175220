use std::{cell::OnceCell, fmt};

use txguard_graph::{
    hetero::{Detail, Hetero},
    money::{self, MoneyFlow},
    xteg::{self, Xteg},
};
use txguard_trace::{Flows, Names, Trace};

use crate::{Prices, scene::Scene};

/// A trace and its analyses. Each is computed at most once, and only if it is asked for.
pub struct Context<'t> {
    trace: &'t Trace,
    prices: &'t Prices,
    flows: OnceCell<Flows>,
    xteg: OnceCell<Xteg>,
    money: OnceCell<MoneyFlow>,
    hetero: OnceCell<Hetero>,
    scene: OnceCell<Scene<'t>>,
}

impl<'t> Context<'t> {
    /// A context with the built-in prices.
    pub fn new(trace: &'t Trace) -> Self {
        Self::with_prices(trace, Prices::builtin())
    }

    /// A context with the caller's prices.
    pub fn with_prices(trace: &'t Trace, prices: &'t Prices) -> Self {
        let (flows, xteg, money, hetero, scene) = Default::default();
        Self { trace, prices, flows, xteg, money, hetero, scene }
    }

    /// The transaction.
    pub fn trace(&self) -> &'t Trace {
        self.trace
    }

    /// What assets are worth.
    pub fn prices(&self) -> &'t Prices {
        self.prices
    }

    /// Its transfers and approvals.
    pub fn flows(&self) -> &Flows {
        self.flows.get_or_init(|| Flows::of(self.trace))
    }

    /// Its execution graph.
    pub fn xteg(&self) -> &Xteg {
        self.xteg.get_or_init(|| xteg::build(self.trace))
    }

    /// Its money-flow graph.
    pub fn money_flow(&self) -> &MoneyFlow {
        self.money.get_or_init(|| money::build(self.trace, self.flows()))
    }

    /// Its heterogeneous graph, with the built-in names. It stops at calls, so that a verdict
    /// does not depend on whether the source recorded basic blocks.
    pub fn hetero(&self) -> &Hetero {
        self.hetero
            .get_or_init(|| Hetero::new(self.trace, self.flows(), &Names::default(), Detail::Calls))
    }

    pub(crate) fn scene(&self) -> &Scene<'t> {
        self.scene.get_or_init(|| Scene::new(self.trace, self.flows(), self.prices))
    }
}

impl fmt::Debug for Context<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("tx", self.trace.tx()).finish_non_exhaustive()
    }
}
