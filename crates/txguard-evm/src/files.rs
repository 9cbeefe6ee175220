use alloy_primitives::{B256, U64};
use foldhash::HashMap;
use revm::primitives::hardfork::SpecId;
use serde::Deserialize;
use txguard_trace::{Limits, Trace};

use crate::{Block, Error, Executor, Gaps, Header, Need, Prestate, Transaction};

/// A block or one transaction, with the state that it needs.
///
/// - `{chainId, block, prestate, blockHashes}`: `prestate` holds all that the block touched.
/// - `{chainId, block, transaction, prestate, replay}`: a reconstruction. What `prestate` lacks is
///   zero, gas is free, the sender is given the value if it lacks it, and `replay.hardfork` names
///   the fork, Prague by default.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs)]
pub struct Replayable {
    pub chain_id: U64,
    pub block: Block,
    pub prestate: Prestate,
    #[serde(default)]
    block_hashes: HashMap<U64, B256>,
    transaction: Option<Transaction>,
    id: Option<Box<str>>,
    replay: Option<Reconstruction>,
}

#[derive(Debug, Deserialize)]
struct Reconstruction {
    hardfork: String,
}

impl Replayable {
    /// Executes it; with `detail`, down to basic blocks and storage.
    pub fn run(&mut self, detail: bool, limits: Limits) -> Result<Vec<Trace>, Error> {
        let mut executor = Executor {
            detail,
            limits,
            ..Executor::new(self.chain_id.to(), self.block.header.clone())
        };
        self.add_block_hashes();
        let Some(transaction) = &self.transaction else {
            self.prestate.gaps = Gaps::NoAccounts;
            return executor.replay_block(&self.prestate, &self.block.transactions);
        };

        executor.rules.fork =
            self.replay.as_ref().map_or(Ok(SpecId::PRAGUE), |replay| fork(&replay.hardfork))?;
        executor.header.base_fee_per_gas = None;
        self.prestate.gaps = Gaps::Empty;
        self.prestate.fund(transaction.from, transaction.value);
        let free = Transaction { gas_price: None, max_fee_per_gas: None, ..transaction.clone() };
        let calls = [free];
        if let Err(Error::Missing(needs)) = executor.simulate(&self.prestate, &calls) {
            for need in needs {
                if let Need::BlockHash(number) = need {
                    self.prestate.insert_block_hash(number, B256::ZERO);
                }
            }
        }
        let mut traces = executor.simulate(&self.prestate, &calls)?;
        for tx in traces.iter_mut().map(Trace::tx_mut) {
            (tx.id, tx.block_number) = (self.id.clone(), Some(executor.header.number.to()));
        }
        Ok(traces)
    }

    fn add_block_hashes(&mut self) {
        let Header { number, parent_hash, .. } = self.block.header;
        let parent = parent_hash.map(|hash| (number.saturating_sub(U64::ONE), hash));
        for (number, hash) in self.block_hashes.drain().chain(parent) {
            self.prestate.insert_block_hash(number.to(), hash);
        }
    }
}

fn fork(name: &str) -> Result<SpecId, Error> {
    let mut forks = (0..=u8::MAX).map_while(SpecId::try_from_u8);
    forks
        .find(|fork| fork.to_string().eq_ignore_ascii_case(name))
        .ok_or_else(|| Error::Fork(name.into()))
}

/// A chain at one moment, from `{chainId, block, prestate}`: the block to simulate in, and the
/// state before it. With `"complete": true`, what `prestate` lacks is zero; otherwise it is unknown.
#[derive(Debug, Deserialize)]
#[serde(from = "SnapshotFile")]
#[allow(missing_docs)]
pub struct Snapshot {
    pub chain_id: u64,
    pub header: Header,
    pub state: Prestate,
}

#[derive(Deserialize)]
struct SnapshotFile {
    #[serde(flatten)]
    file: Replayable,
    #[serde(default)]
    complete: bool,
}

impl From<SnapshotFile> for Snapshot {
    fn from(SnapshotFile { mut file, complete }: SnapshotFile) -> Self {
        file.add_block_hashes();
        let Replayable { chain_id, block, prestate: mut state, .. } = file;
        state.gaps = if complete { Gaps::Empty } else { Gaps::Unknown };
        // The accounts that the block's own transactions read, and that are not listed, did not exist.
        let executor = Executor::new(chain_id.to(), block.header);
        if let (false, Err(Error::Missing(needs))) =
            (block.transactions.is_empty(), executor.replay_from_start(&state, &block.transactions))
        {
            for need in needs {
                if let Need::Account(address) = need {
                    state.insert_account(address, Default::default());
                }
            }
        }
        Self { chain_id: chain_id.to(), header: executor.header, state }
    }
}

/// Runs a [`Replayable`], for use as the readers' [`Foreign`](txguard_trace::Foreign) format.
pub fn read_replayable(json: &[u8], limits: Limits) -> Option<Traces> {
    read(json, false, limits)
}

/// [`read_replayable`], down to basic blocks and storage.
pub fn read_replayable_in_detail(json: &[u8], limits: Limits) -> Option<Traces> {
    read(json, true, limits)
}

type Traces = Vec<Result<Trace, txguard_trace::Error>>;

fn read(json: &[u8], detail: bool, limits: Limits) -> Option<Traces> {
    #[derive(Deserialize)]
    #[allow(dead_code)]
    struct Shape {
        prestate: serde::de::IgnoredAny,
    }
    let failed = |error| Err(txguard_trace::Error::Foreign(error));
    match serde_json::from_slice::<Replayable>(json).map(|mut file| file.run(detail, limits)) {
        Ok(Ok(traces)) => Some(traces.into_iter().map(Ok).collect()),
        Ok(Err(error)) => Some(vec![failed(error.into())]),
        Err(error) => {
            serde_json::from_slice::<Shape>(json).ok().map(|_| vec![failed(error.into())])
        }
    }
}
