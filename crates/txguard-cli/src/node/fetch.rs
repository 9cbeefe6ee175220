//! `txguard fetch`.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use futures_util::{StreamExt, stream};
use txguard::{
    Trace,
    rpc::Node,
    trace::{
        Address, B256, Flows,
        files::{add_tokens, read_tokens},
    },
};

use super::{Connection, Selection};
use crate::{
    Status,
    io::{complain, counting, read_text, write_whole},
};

#[derive(Args)]
pub(crate) struct Fetch {
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    selection: Selection,
    /// Write a file for each block or transaction here instead of printing. Those that are
    /// there are not fetched again, so a second run resumes the first
    #[arg(long, short, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// Also ask for the names of the tokens that move, and add them to this CSV
    #[arg(long, value_name = "FILE")]
    tokens: Option<PathBuf>,
}

#[derive(Clone, Copy)]
enum Item {
    Block(u64),
    Transaction(B256),
}

impl Fetch {
    pub(crate) fn run(self) -> Result<Status> {
        ensure!(!self.selection.is_empty(), "say what to fetch, with --tx or --blocks");
        if let Some(folder) = &self.out {
            std::fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
        }
        ensure!(self.tokens.as_ref().is_none_or(|path| path != "-"), "--tokens must be a file");
        crate::output::check(&self.tokens, [])?;
        let listed = self.tokens.as_deref().filter(|path| path.exists()).map(read_tokens);
        let mut known: BTreeSet<_> = listed.transpose()?.unwrap_or_default().into_keys().collect();
        self.connection.run(Default::default(), async |node| {
            let (blocks, hashes) =
                (self.selection.mined_blocks(&node).await?, &self.selection.hashes);
            let bar = counting(self.selection.count());
            let items = blocks
                .into_iter()
                .flatten()
                .map(Item::Block)
                .chain(hashes.iter().copied().map(Item::Transaction));
            let path = |item| {
                let name = match item {
                    // Padded, so that the folder is scanned in order.
                    Item::Block(number) => format!("{}-{number:010}.jsonl", node.chain_id()),
                    Item::Transaction(hash) => format!("{}-{hash}.jsonl", node.chain_id()),
                };
                self.out.as_ref().map(|folder| folder.join(name))
            };
            let fetch = async |item| match path(item).filter(|path| path.exists()) {
                Some(path) if self.tokens.is_some() => saved(&path),
                Some(_) => Ok(Fetched::default()),
                None => records(&node, item).await,
            };
            let mut fetched = stream::iter(items)
                .map(async |item| (item, fetch(item).await))
                .buffered(self.connection.concurrency.max(1));
            let mut status = Status::Done;
            while let Some((item, records)) = fetched.next().await {
                let Fetched { records, mut tokens, errors } = records?;
                tokens.retain(|token| known.insert(*token));
                // Before the records, so that a resumed run lacks no name.
                if let Some(path) = self.tokens.as_ref().filter(|_| !tokens.is_empty()) {
                    let tokens = Vec::from_iter(tokens);
                    let found =
                        node.token_names(&tokens).await?.into_iter().map(Option::unwrap_or_default);
                    add_tokens(path, &BTreeMap::from_iter(tokens.into_iter().zip(found)))?;
                }
                for error in &errors {
                    bar.suspend(|| complain(error));
                    status = Status::Unreadable;
                }
                bar.inc(1);
                let Some(records) = records else { continue };
                match path(item) {
                    // A file that exists is whole, so one with gaps gets another name.
                    Some(path) if !errors.is_empty() => {
                        write_whole(&path.with_extension("partial"), records)?
                    }
                    // An empty file would read as a failed download.
                    Some(path) if records.is_empty() => write_whole(&path, "[]\n")?,
                    Some(path) => write_whole(&path, records)?,
                    None => bar.suspend(|| io::stdout().write_all(&records))?,
                }
            }
            bar.finish_and_clear();
            Ok(status)
        })
    }
}

#[derive(Default)]
struct Fetched {
    /// None if an earlier run has saved them.
    records: Option<Vec<u8>>,
    tokens: BTreeSet<Address>,
    /// Those of the transactions that have no record.
    errors: Vec<String>,
}

impl Fetched {
    fn add_tokens(&mut self, trace: &Trace) {
        let flows = Flows::of(trace);
        self.tokens.extend(flows.transfers().iter().filter_map(|transfer| transfer.asset.token()));
    }
}

/// The tokens in an earlier run's file, which may not have asked for their names.
fn saved(path: &Path) -> Result<Fetched> {
    let mut fetched = Fetched::default();
    for trace in txguard::trace::read(read_text(path)?.as_bytes()) {
        match trace {
            Ok(trace) => fetched.add_tokens(&trace),
            Err(error) => fetched.errors.push(error.in_file(path).to_string()),
        }
    }
    Ok(fetched)
}

async fn records(node: &Node, item: Item) -> Result<Fetched> {
    let traces = match item {
        Item::Block(number) => {
            node.block(number).await.with_context(|| format!("block {number}"))?.traces
        }
        Item::Transaction(hash) => vec![(hash, node.transaction(hash).await)],
    };
    let (mut fetched, mut records) = (Fetched::default(), Vec::new());
    for (hash, trace) in traces {
        match trace {
            Ok(trace) => {
                trace.write_record(&mut records)?;
                fetched.add_tokens(&trace);
            }
            Err(error) => fetched.errors.push(format!("{hash}: {error}")),
        }
    }
    Ok(Fetched { records: Some(records), ..fetched })
}
