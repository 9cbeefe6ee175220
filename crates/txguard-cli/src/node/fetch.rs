//! `txguard fetch`.

use std::{
    collections::BTreeSet,
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use futures_util::{StreamExt, stream};
use txguard::{
    rpc::Node,
    trace::{
        Address, B256, Flows,
        files::{read_tokens, write_tokens},
    },
};

use super::{Connection, Selection};
use crate::{
    Status,
    io::{complain, counting, write_whole},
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
        let known =
            self.tokens.as_deref().filter(|path| path.exists()).map(read_tokens).transpose()?;
        let mut names = known.unwrap_or_default();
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
            let to_fetch = items
                .inspect(|_| bar.inc(1))
                .filter(|&item| path(item).is_none_or(|path| !path.exists()));
            let mut fetched = stream::iter(to_fetch)
                .map(async |item| (item, records(&node, item).await))
                .buffered(self.connection.concurrency.max(1));
            let mut status = Status::Done;
            while let Some((item, records)) = fetched.next().await {
                let Fetched { records, mut tokens, errors } = records?;
                tokens.retain(|token| !names.contains_key(token));
                // Before the records, so that a resumed run lacks no name.
                if let Some(path) = self.tokens.as_ref().filter(|_| !tokens.is_empty()) {
                    let tokens = Vec::from_iter(tokens);
                    let found =
                        node.token_names(&tokens).await?.into_iter().map(Option::unwrap_or_default);
                    names.extend(tokens.into_iter().zip(found));
                    write_tokens(path, &names)?;
                }
                for error in &errors {
                    bar.suspend(|| complain(error));
                    status = Status::Unreadable;
                }
                match path(item) {
                    // A file that exists is whole, so one with gaps gets another name.
                    Some(path) if !errors.is_empty() => {
                        write_whole(&path.with_extension("partial"), records)?
                    }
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
    records: Vec<u8>,
    tokens: BTreeSet<Address>,
    /// Those of the transactions that have no record.
    errors: Vec<String>,
}

async fn records(node: &Node, item: Item) -> Result<Fetched> {
    let traces = match item {
        Item::Block(number) => {
            node.block(number).await.with_context(|| format!("block {number}"))?.traces
        }
        Item::Transaction(hash) => vec![(hash, node.transaction(hash).await)],
    };
    let mut fetched = Fetched::default();
    for (hash, trace) in traces {
        match trace {
            Ok(trace) => {
                trace.write_record(&mut fetched.records)?;
                let flows = Flows::of(&trace);
                fetched
                    .tokens
                    .extend(flows.transfers().iter().filter_map(|transfer| transfer.asset.token()));
            }
            Err(error) => fetched.errors.push(format!("{hash}: {error}")),
        }
    }
    Ok(fetched)
}
