//! Replaying blocks, beside revm with no inspector.

use std::convert::Infallible;

use anyhow::Result;
use txguard::{
    evm::{
        Executor, Gaps, Prestate, Replayable, Rules, State,
        revm::{
            Context, DatabaseRef, ExecuteCommitEvm, MainBuilder, MainContext,
            database::CacheDB,
            primitives::hardfork::SpecId,
            state::{AccountInfo, Bytecode},
        },
    },
    trace::{Address, B256, U256},
};

use crate::{consume, data, race, text};

/// The same state that txguard reads, so that only the tracing differs.
struct Database<'s>(&'s Prestate, SpecId);

impl DatabaseRef for Database<'_> {
    type Error = Infallible;

    fn basic_ref(&self, address: Address) -> Result<Option<AccountInfo>, Infallible> {
        Ok(self.0.account(address).and_then(|account| account.into_revm(self.1)))
    }

    fn code_by_hash_ref(&self, _: B256) -> Result<Bytecode, Infallible> {
        Ok(Bytecode::default())
    }

    fn storage_ref(&self, address: Address, slot: U256) -> Result<U256, Infallible> {
        Ok(self.0.storage(address, slot).unwrap_or_default())
    }

    fn block_hash_ref(&self, number: u64) -> Result<B256, Infallible> {
        Ok(self.0.block_hash(number).unwrap_or_default())
    }
}

/// Returns the gas used.
fn bare(file: &Replayable) -> u64 {
    let rules = Rules::of(file.chain_id.to(), &file.block.header);
    let (config, block) = rules.to_env(&file.block.header);
    let context = Context::mainnet()
        .with_cfg(config)
        .with_block(block)
        .with_db(CacheDB::new(Database(&file.prestate, rules.fork)));
    let mut evm = context.build_mainnet();
    file.block
        .transactions
        .iter()
        .filter_map(|transaction| evm.transact_commit(transaction.to_env(0)).ok())
        .map(|result| result.tx_gas_used())
        .sum()
}

pub(crate) fn run() -> Result<()> {
    let mut files = Vec::<Replayable>::new();
    for folder in ["replayable/blocks", "replayable/blocks-unsigned"] {
        for entry in data(folder).read_dir()? {
            let mut file: Replayable = serde_json::from_str(&text(&entry?.path())?)?;
            // This checks the block, and adds its block hashes to its state.
            file.run(false, Default::default())?;
            file.prestate.gaps = Gaps::NoAccounts;
            files.push(file);
        }
    }
    let traced = |detail| {
        let executor = move |file: &Replayable| Executor {
            detail,
            ..Executor::new(file.chain_id.to(), file.block.header.clone())
        };
        consume(files.iter().map(|file| {
            executor(file).replay_from_start(&file.prestate, &file.block.transactions)
        }));
    };
    let [revm, calls, detailed] = race(
        7,
        [&mut || consume(files.iter().map(bare)), &mut || traced(false), &mut || traced(true)],
    );

    let count = files.iter().map(|file| file.block.transactions.len()).sum::<usize>() as f64;
    let whole = files
        .iter()
        .filter(|file| file.block.header.gas_used.is_some_and(|gas| gas == bare(file)))
        .count();
    println!(
        "{count} transactions in {} blocks, of which bare revm runs {whole} to their headers' gas",
        files.len()
    );
    println!("  bare revm                      {:6.0} tx/s", count / revm);
    println!(
        "  calls and logs                 {:6.0} tx/s  {:.2}x revm's time",
        count / calls,
        calls / revm
    );
    println!(
        "  with basic blocks and storage  {:6.0} tx/s  {:.2}x revm's time",
        count / detailed,
        detailed / revm
    );
    Ok(())
}
