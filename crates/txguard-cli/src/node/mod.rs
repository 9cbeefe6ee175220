//! The commands that talk to a node: `scan --rpc`, `fetch`, `watch` and `check`.

mod check;
mod fetch;
mod printer;
mod progress_file;
mod scan;
#[cfg(feature = "lab")]
mod traces;
mod watch;

use std::{ops::RangeInclusive, time::Duration};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use txguard::{
    rpc::{Method, Node, Options},
    trace::{B256, Limits},
};

#[cfg(feature = "lab")]
pub(crate) use self::traces::each_trace;
pub(crate) use self::{check::CheckRequest, fetch::Fetch, scan::scan, watch::Watch};

#[derive(Args)]
pub(crate) struct Connection {
    /// A node's http, https, ws or wss URL
    #[arg(long, value_name = "URL", env = "TXGUARD_RPC", hide_env_values = true)]
    rpc: Option<String>,
    /// How to get traces, in order of preference [default: all, in this order]
    #[arg(long = "method", value_name = "METHOD", value_delimiter = ',')]
    methods: Vec<MethodName>,
    /// The most requests in flight
    #[arg(long, value_name = "N", default_value_t = Options::default().concurrency)]
    concurrency: usize,
    /// The longest wait for one reply
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// How often to try again after a rate limit, a timeout or a broken connection
    #[arg(long, value_name = "N", default_value_t = Options::default().retries)]
    retries: u32,
}

#[derive(Clone, Copy, ValueEnum)]
enum MethodName {
    /// debug_trace* with callTracer
    CallTracer,
    /// trace_*, with logs from receipts
    Parity,
    /// prestateTracer, and a local replay
    Prestate,
    /// Plain eth_* calls, and a local replay of the block
    State,
}

#[derive(Args)]
pub(crate) struct Selection {
    /// Transactions to get from the node
    #[arg(long = "tx", value_name = "HASH", value_delimiter = ',', conflicts_with = "blocks")]
    hashes: Vec<B256>,
    /// Blocks to get from the node, both ends included
    #[arg(long, value_name = "A..B", value_parser = range)]
    blocks: Option<RangeInclusive<u64>>,
}

impl Selection {
    pub(crate) fn is_empty(&self) -> bool {
        self.hashes.is_empty() && self.blocks.is_none()
    }

    /// How many blocks or transactions.
    fn count(&self) -> u64 {
        self.blocks
            .as_ref()
            .map_or(self.hashes.len() as u64, |blocks| blocks.end() - blocks.start() + 1)
    }

    /// The range, which must be mined already.
    async fn mined_blocks(&self, node: &Node) -> Result<Option<RangeInclusive<u64>>> {
        let Some(blocks) = &self.blocks else { return Ok(None) };
        let head = node.head().await?.number;
        ensure!(head >= *blocks.end(), "the node's latest block is {head}");
        Ok(Some(blocks.clone()))
    }
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

fn block_number(text: &str) -> Result<u64> {
    let number = text.strip_prefix("0x").map_or(text.parse(), |hex| u64::from_str_radix(hex, 16));
    number.with_context(|| format!("{text:?} is not a block's number, in decimal or after 0x"))
}

fn range(text: &str) -> Result<RangeInclusive<u64>> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let blocks = block_number(first)?..=block_number(last.trim_start_matches('='))?;
    ensure!(!blocks.is_empty() && *blocks.end() < u64::MAX, "the range ends before it starts");
    Ok(blocks)
}

impl Connection {
    /// Connects, and runs `work` with the node.
    fn run<T>(&self, limits: Limits, work: impl AsyncFnOnce(Node) -> Result<T>) -> Result<T> {
        let url = self.rpc.as_deref().context("name a node with --rpc URL, or in TXGUARD_RPC")?;
        let mut options = Options {
            concurrency: self.concurrency,
            timeout: self.timeout,
            retries: self.retries,
            limits,
            ..Options::default()
        };
        if !self.methods.is_empty() {
            let method = |name: &MethodName| {
                [Method::CallTracer, Method::Parity, Method::Prestate, Method::State]
                    [*name as usize]
            };
            options.methods = self.methods.iter().map(method).collect();
        }
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
        runtime.block_on(async { work(Node::connect(url, options).await?).await })
    }
}

const SELECTION: [&str; 2] = ["hashes", "blocks"];

/// Makes a command's paths an alternative to a [`Selection`].
pub(crate) fn or_from_a_node(paths: clap::Arg) -> clap::Arg {
    not_from_a_node(paths).required(false).required_unless_present_any(SELECTION)
}

/// Refuses a flag together with a [`Selection`].
pub(crate) fn not_from_a_node(flag: clap::Arg) -> clap::Arg {
    flag.conflicts_with_all(SELECTION)
}
