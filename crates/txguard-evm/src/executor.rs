use std::cell::RefCell;

use alloy_primitives::{Address, Bloom, U256, address};
use revm::{
    Context, InspectCommitEvm, MainBuilder, MainContext, SystemCallCommitEvm,
    context::{
        TxEnv,
        result::{
            EVMError,
            InvalidTransaction::{CallGasCostMoreThanGasLimit, GasFloorMoreThanGasLimit},
        },
    },
    database::{Cache, CacheDB},
    primitives::hardfork::SpecId,
};
use txguard_trace::{Failure, Limit, Limits, Trace};

use crate::{
    Error, Header, Overlay, Rules, State, Tracer, Transaction, rules::NEWEST_FORK, state::Probe,
};

/// EIP-4788's and EIP-2935's contracts, which each block calls before its transactions.
const BEACON_ROOTS: Address = address!("000f3df6d732807ef1319fb7b8bb8522d0beac02");
const HISTORY: Address = address!("0000f90827f1c53a10cb7a02335b175320002935");

/// Executes transactions in one block.
#[derive(Clone, Debug)]
pub struct Executor {
    /// The block.
    pub header: Header,
    /// Its rules.
    pub rules: Rules,
    /// Whether to record basic blocks and storage.
    pub detail: bool,
    /// Bounds on each trace.
    pub limits: Limits,
}

/// What [`Executor::simulate_on`] saw.
#[derive(Debug)]
pub struct Simulation {
    /// One for each transaction.
    pub traces: Vec<Trace>,
    /// Some code halted on an opcode that the rules lack. The chain itself may have it, and go on.
    pub met_unknown_opcode: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// From the start of the block.
    Block,
    /// From the middle of it.
    Mined,
    Unsigned,
}

impl Executor {
    /// An executor with the [rules](Rules::of) of this chain and header.
    pub fn new(chain_id: u64, header: Header) -> Self {
        Self {
            rules: Rules::of(chain_id, &header),
            header,
            detail: false,
            limits: Limits::default(),
        }
    }

    /// An executor with the [rules](Rules::for_simulation) for transactions that are not mined.
    pub fn for_simulation(chain_id: u64, header: Header) -> Self {
        Self { rules: Rules::for_simulation(chain_id, &header), ..Self::new(chain_id, header) }
    }

    /// Replays a whole block from the state before it, and checks the result against the gas and
    /// the bloom in its header.
    pub fn replay_block(
        &self,
        state: &dyn State,
        transactions: &[Transaction],
    ) -> Result<Vec<Trace>, Error> {
        let traces = self.replay_from_start(state, transactions)?;
        let gas: u64 = traces.iter().filter_map(|trace| trace.root()?.gas_used()).sum();
        if self.header.gas_used.is_some_and(|expected| expected != gas) {
            return Err(Error::Diverged("gas"));
        }
        // Few addresses and topics fill a block's logs, and each costs a hash.
        let parts = traces.iter().flat_map(Trace::logs).flat_map(|log| {
            let topics = log.topics().iter().map(|topic| (*topic, 0));
            topics.chain([(log.address().into_word().0, 12)])
        });
        let mut bloom = Bloom::ZERO;
        parts
            .collect::<foldhash::HashSet<_>>()
            .iter()
            .for_each(|(word, start)| bloom.m3_2048(&word[*start..]));
        if self.header.logs_bloom.is_some_and(|expected| expected != bloom) {
            return Err(Error::Diverged("logs bloom"));
        }
        Ok(traces)
    }

    /// Replays a block's first transactions from the state before the block.
    pub fn replay_from_start(
        &self,
        state: &dyn State,
        transactions: &[Transaction],
    ) -> Result<Vec<Trace>, Error> {
        self.run(state, transactions, Mode::Block).map(|(run, _)| run.traces)
    }

    /// Replays mined transactions from the state just before the first of them.
    pub fn replay(
        &self,
        state: &dyn State,
        transactions: &[Transaction],
    ) -> Result<Vec<Trace>, Error> {
        self.run(state, transactions, Mode::Mined).map(|(run, _)| run.traces)
    }

    /// Runs transactions that are not mined, each on the state that the last left. Nonces are not
    /// checked, a contract may send, and a gas price under the base fee is allowed.
    pub fn simulate(
        &self,
        state: &dyn State,
        transactions: &[Transaction],
    ) -> Result<Vec<Trace>, Error> {
        self.run(state, transactions, Mode::Unsigned).map(|(run, _)| run.traces)
    }

    /// [`simulate`](Self::simulate), keeping the changes. After an error there are none.
    pub fn simulate_on(
        &self,
        state: &mut Overlay<'_>,
        transactions: &[Transaction],
    ) -> Result<Simulation, Error> {
        let (simulation, changes) = self.run(state, transactions, Mode::Unsigned)?;
        state.commit(changes);
        Ok(simulation)
    }

    fn run(
        &self,
        state: &dyn State,
        transactions: &[Transaction],
        mode: Mode,
    ) -> Result<(Simulation, Cache), Error> {
        let (mut config, block) = self.rules.to_env(&self.header);
        if mode == Mode::Unsigned {
            (config.disable_nonce_check, config.disable_eip3607, config.disable_base_fee) =
                (true, true, true);
            config.disable_block_gas_limit = true;
        }
        // The chain has accepted these, whatever its caps.
        if mode != Mode::Unsigned || self.rules.chain_id != 1 {
            config.tx_gas_limit_cap = Some(u64::MAX);
        }
        let default_gas = if self.rules.chain_id == 1 && self.rules.fork >= SpecId::OSAKA {
            block.gas_limit.min(1 << 24)
        } else {
            block.gas_limit
        };
        let needs = RefCell::default();
        let context = Context::mainnet()
            .with_cfg(config)
            .with_block(block)
            .with_db(CacheDB::new(Probe { state, needs: &needs, fork: self.rules.fork }));
        let mut evm = context.build_mainnet_with_inspector(Tracer::new(self.detail, self.limits));

        let system_calls = [
            (SpecId::CANCUN, BEACON_ROOTS, self.header.parent_beacon_block_root),
            (SpecId::PRAGUE, HISTORY, self.header.parent_hash),
        ];
        for (fork, contract, word) in system_calls {
            if let Some(word) = word.filter(|_| mode == Mode::Block && self.rules.fork >= fork) {
                evm.system_call_commit(contract, word.into())
                    .map_err(|cause| Error::Invalid { index: 0, cause: cause.into() })?;
            }
        }

        let mut gas_left = self.limits.gas as u64;
        let mut traces = Vec::with_capacity(transactions.len());
        for (index, transaction) in transactions.iter().enumerate() {
            let mut env = transaction.to_env(default_gas);
            // Without a limit, a wallet will estimate one that the sender can afford.
            if transaction.gas.is_none() {
                (env.gas_price, env.gas_priority_fee) = (
                    if affordable(state, &env) { env.gas_price } else { 0 },
                    env.gas_priority_fee.map(|_| 0),
                );
            }
            let is_cut = env.gas_limit > gas_left;
            env.gas_limit = env.gas_limit.min(gas_left);
            let (gas_limit, result) = (env.gas_limit, evm.inspect_tx_commit(env));
            let gas_used = result.as_ref().map_or(0, |result| result.tx_gas_used());
            gas_left -= gas_used.min(gas_left);
            let trace = evm
                .inspector
                .finish(gas_limit, gas_used)
                .map(|trace| self.describe(trace, transaction, mode));
            // With less gas than it had, it may have run otherwise. And nothing after it is right.
            let starved = |trace: &Trace| {
                trace.frames().any(|frame| frame.failure() == Some(Failure::OutOfGas))
            };
            let out_of_gas = match &result {
                Ok(_) => gas_used > gas_limit / 2 && trace.as_ref().is_ok_and(starved),
                Err(error) => matches!(
                    error,
                    EVMError::Transaction(
                        CallGasCostMoreThanGasLimit { .. } | GasFloorMoreThanGasLimit { .. }
                    )
                ),
            };
            if is_cut && out_of_gas {
                traces.push(Err(txguard_trace::Error::Limit {
                    limit: Limit::Gas,
                    max: self.limits.gas,
                }
                .into()));
                break;
            }
            traces.push(
                result
                    .map_err(|cause| Error::Invalid { index, cause: cause.into() })
                    .and_then(|_| Ok(trace?)),
            );
        }
        let changes = std::mem::take(&mut evm.ctx.journaled_state.database.cache);
        // Before Byzantium, compilers already used REVERT as a way to halt. And only a fork newer
        // than any that is known here could define a further opcode.
        let met_unknown_opcode = evm.inspector.met_later_opcode
            && self.rules.fork >= SpecId::BYZANTIUM
            || evm.inspector.met_undefined_opcode && self.rules.fork >= NEWEST_FORK;
        drop(evm);
        // On made-up state, an invalid transaction proves nothing.
        let needs = needs.into_inner();
        if needs.is_empty() {
            let traces = traces.into_iter().collect::<Result<_, _>>()?;
            Ok((Simulation { traces, met_unknown_opcode }, changes))
        } else {
            Err(Error::Missing(needs.into_iter().collect()))
        }
    }

    fn describe(&self, mut trace: Trace, transaction: &Transaction, mode: Mode) -> Trace {
        let tx = trace.tx_mut();
        (tx.chain_id, tx.hash) = (Some(self.rules.chain_id), transaction.hash);
        tx.nonce = transaction.nonce.and_then(|nonce| nonce.try_into().ok());
        if mode != Mode::Unsigned {
            (tx.block_number, tx.timestamp) =
                (Some(self.header.number.to()), Some(self.header.timestamp.to()));
            tx.index = transaction.transaction_index.map(|index| index.to());
        }
        trace
    }
}

fn affordable(state: &dyn State, env: &TxEnv) -> bool {
    let balance = state
        .account(env.caller)
        .and_then(|account| account.0)
        .map_or(U256::ZERO, |info| info.balance);
    balance.saturating_sub(env.value) >= U256::from(env.gas_price) * U256::from(env.gas_limit)
}
