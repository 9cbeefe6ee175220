//! A check in progress: what has been found, and what state was lacking.

use std::collections::BTreeSet;

use txguard_detect::{Finding, Thresholds, Verdict};
use txguard_evm::{Account, Executor, Need, Overlay, State, Transaction};
use txguard_trace::{Address, B256, Trace};

use crate::{AssetChange, Check, Environment, Error, Grant};

/// How bad a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    /// Ordinary use has it too.
    Notice,
    Suspicious,
    Malicious,
}

pub(crate) struct Review<'a> {
    pub(crate) env: Environment<'a>,
    pub(crate) executor: Executor,
    pub(crate) hash: Option<B256>,
    pub(crate) frames: usize,
    /// How many tokens have been asked for their symbols.
    pub(crate) described: usize,
    pub(crate) assets: Vec<AssetChange>,
    pub(crate) approvals: Vec<Grant>,
    findings: Vec<(Level, Finding)>,
    missing: BTreeSet<&'static str>,
    needs: BTreeSet<Need>,
    /// The first reason why the request cannot be called benign.
    doubt: Option<Error>,
}

impl<'a> Review<'a> {
    pub(crate) fn new(env: Environment<'a>) -> Self {
        let (hash, frames, described, assets, approvals, findings, missing, needs) =
            Default::default();
        Self {
            executor: Executor::for_simulation(env.chain_id, env.header.clone()),
            env,
            hash,
            frames,
            described,
            assets,
            approvals,
            findings,
            missing,
            needs,
            doubt: None,
        }
    }

    pub(crate) fn report(&mut self, level: Level, finding: Finding) {
        self.findings.push((level, finding));
    }

    /// Rules out `benign`. The other checks go on, for they may find worse.
    pub(crate) fn doubt(&mut self, reason: Error) {
        self.doubt.get_or_insert(reason);
    }

    /// The state before the request. The fee's recipient matters to no outcome, so it is not asked for.
    pub(crate) fn state(&self) -> Overlay<'a> {
        let (mut state, miner) = (Overlay::new(self.env.state), self.env.header.miner);
        state.insert_account(miner, state.account(miner).unwrap_or_default());
        state
    }

    /// An account, for the side check `probe`, which is noted as missing if the state lacks it.
    pub(crate) fn account(
        &mut self,
        probe: &'static str,
        state: &dyn State,
        address: Address,
    ) -> Option<Account> {
        state.account(address).or_else(|| self.lack(probe, [Need::Account(address)]))
    }

    /// A simulation, for the side check `probe`, which is noted as missing if it cannot be made.
    pub(crate) fn probe(
        &mut self,
        probe: &'static str,
        executor: &Executor,
        state: &dyn State,
        calls: &[Transaction],
    ) -> Option<Vec<Trace>> {
        match executor.simulate(state, calls) {
            Ok(traces) => Some(traces),
            Err(txguard_evm::Error::Missing(needs)) => self.lack(probe, needs),
            Err(_) => self.lack(probe, []),
        }
    }

    pub(crate) fn lack<T>(
        &mut self,
        probe: &'static str,
        needs: impl IntoIterator<Item = Need>,
    ) -> Option<T> {
        self.missing.insert(probe);
        self.needs.extend(needs);
        None
    }

    pub(crate) fn finish(mut self, error: Option<Error>) -> Check {
        if let Some(Error::Simulation(txguard_evm::Error::Missing(needs))) = &error {
            self.lack::<()>("state", needs.iter().copied());
        }
        let error = error.or(self.doubt);
        self.findings.sort_by_key(|(level, _)| std::cmp::Reverse(*level));
        let score =
            self.findings.first().map_or(0.0, |(level, _)| [0.2, 0.7, 0.95][*level as usize]);
        let named = |(_, mut finding): (_, Finding)| {
            finding.detector = "wallet".into();
            finding
        };
        Check {
            hash: self.hash,
            verdict: Thresholds::default().verdict(score).max(if error.is_some() {
                Verdict::Unchecked
            } else {
                Verdict::Benign
            }),
            score,
            frames: self.frames,
            findings: self.findings.into_iter().map(named).collect(),
            assets: self.assets,
            approvals: self.approvals,
            missing: self.missing.into_iter().map(Into::into).collect(),
            error: error.map(|error| error.to_string()),
            needs: self.needs.into_iter().collect(),
        }
    }
}
