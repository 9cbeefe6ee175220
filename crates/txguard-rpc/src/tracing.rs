//! The four ways of getting a trace, and falling back from one to the next.

use std::sync::atomic::Ordering::Relaxed;

use alloy_primitives::{Address, B256, U64};
use foldhash::HashMap;
use serde::Deserialize;
use serde_json::{Value, json};
use txguard_evm::{Block, Gaps, Prestate};
use txguard_trace::{Reader, Trace};

use crate::{
    Error, Node,
    client::{Raw, parse},
};

/// A way of getting a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// `debug_trace*` with callTracer.
    CallTracer,
    /// `trace_*`, with the logs from receipts.
    Parity,
    /// `debug_traceTransaction` with prestateTracer, and a local replay.
    Prestate,
    /// Plain `eth_*` reads of the state before the block, and a local replay of the block.
    State,
}

/// The bit of `eth_getBlockReceipts` among those of the methods that a node lacks.
const BLOCK_RECEIPTS: u8 = 1 << 7;

/// The tracing of some of one block's transactions, which are known by their places in it.
pub(crate) struct Job<'n> {
    node: &'n Node,
    text: Raw,
    pub(crate) block: Block,
    pub(crate) hashes: Vec<B256>,
}

struct Receipt {
    trace: Trace,
    gas_used: u64,
}

type Traces = Vec<Result<Trace, Error>>;

impl<'n> Job<'n> {
    pub(crate) fn new(node: &'n Node, method: &'static str, text: Raw) -> Result<Self, Error> {
        let block: Block = parse(method, &text)?;
        let hashes =
            block.transactions.iter().map(|transaction| transaction.hash).collect::<Option<_>>();
        Ok(Self {
            node,
            text,
            block,
            hashes: hashes.ok_or(Error::reply(method, "a transaction has no hash"))?,
        })
    }

    /// Tries each method on what those before it left. Only a transient fault fails them all.
    pub(crate) async fn trace(&self, wanted: &[usize]) -> Result<Traces, Error> {
        let (shared, receipts) = (&self.node.0, self.receipts(wanted).await?);
        // Polygon's state syncs come from address zero, and have only their receipts.
        let untried =
            |(&index, receipt): (&usize, &Receipt)| match self.block.transactions[index].from {
                Address::ZERO => Ok(receipt.trace.clone()),
                _ => Err(Error::Unsupported {
                    method: "tracing",
                    message: "none of the methods allowed".into(),
                }),
            };
        let mut traces: Traces = wanted.iter().zip(&receipts).map(untried).collect();
        for &method in &shared.client.options.methods {
            let left: Vec<_> = (0..wanted.len()).filter(|&place| traces[place].is_err()).collect();
            if left.is_empty() || shared.unsupported.load(Relaxed) & 1 << method as u8 != 0 {
                continue;
            }
            let indices: Vec<_> = left.iter().map(|&place| wanted[place]).collect();
            let tried = self
                .by(method, &indices)
                .await
                .unwrap_or_else(|error| vec![Err(error); left.len()]);
            if method != Method::State
                && tried.iter().all(|trace| matches!(trace, Err(Error::Unsupported { .. })))
            {
                shared.unsupported.fetch_or(1 << method as u8, Relaxed);
            }
            for (place, trace) in left.into_iter().zip(tried) {
                traces[place] = match trace.and_then(|trace| receipts[place].join(trace, method)) {
                    Err(error @ Error::Unavailable { .. }) => return Err(error),
                    settled => settled,
                };
            }
        }
        // A block that left the chain meanwhile is not one that cannot be traced.
        if traces.iter().any(Result::is_err) {
            const METHOD: &str = "eth_getBlockByNumber";
            let now: txguard_evm::Header =
                shared.client.get(METHOD, json!([self.block.header.number, false])).await?;
            if now.hash != self.block.header.hash {
                return Err(Error::NotFound { method: METHOD });
            }
        }
        Ok(traces)
    }

    async fn by(&self, method: Method, indices: &[usize]) -> Result<Traces, Error> {
        let (header, tracer) = (
            &self.block.header,
            json!({"tracer": "callTracer", "tracerConfig": {"withLog": true}}),
        );
        match method {
            Method::CallTracer => {
                let whole = ("debug_traceBlockByHash", json!([header.hash, tracer]));
                Ok(self
                    .by_node(
                        indices,
                        whole,
                        ("debug_traceTransaction", &|hash| json!([hash, tracer])),
                    )
                    .await)
            }
            Method::Parity => Ok(self
                .by_node(
                    indices,
                    ("trace_block", json!([header.number])),
                    ("trace_transaction", &|hash| json!([hash])),
                )
                .await),
            Method::Prestate => Ok(self.by_prestate(indices).await),
            Method::State => {
                let executor = self.node.executor(header.clone());
                let prefix =
                    &self.block.transactions[..indices.iter().max().map_or(0, |last| last + 1)];
                let all = self
                    .node
                    .with_state(Prestate::default(), self.parent(), |state| {
                        executor.replay_from_start(state, prefix)
                    })
                    .await?;
                Ok(all
                    .into_iter()
                    .enumerate()
                    .filter(|(index, _)| indices.binary_search(index).is_ok())
                    .map(|(_, trace)| Ok(trace))
                    .collect())
            }
        }
    }

    fn parent(&self) -> u64 {
        self.block.header.number.to::<u64>().saturating_sub(1)
    }

    /// Asks for the whole block if most of it is wanted, and then singly for whatever that left
    /// out: a block's reply may be too large, and one entry of it can fail alone.
    async fn by_node(
        &self,
        indices: &[usize],
        whole: (&'static str, Value),
        single: (&'static str, &(dyn Fn(B256) -> Value + Sync)),
    ) -> Traces {
        let (client, mut found) = (&self.node.0.client, HashMap::default());
        if indices.len() > 1 && 2 * indices.len() > self.hashes.len() {
            found.extend(
                client
                    .call(whole.0, &whole.1)
                    .await
                    .iter()
                    .flat_map(|reply| self.read(whole.0, reply.get()))
                    .filter(|(_, trace)| trace.is_ok()),
            );
        }
        let left: Vec<_> = indices
            .iter()
            .map(|&index| self.hashes[index])
            .filter(|hash| !found.contains_key(hash))
            .collect();
        let mut entries = Vec::new();
        for (&hash, reply) in left
            .iter()
            .zip(client.batch(left.iter().map(|&hash| (single.0, single.1(hash))).collect()).await)
        {
            match reply {
                Ok(reply) => entries.push(format!(r#"{{"txHash":"{hash}","result":{reply}}}"#)),
                Err(error) => _ = found.insert(hash, Err(error)),
            }
        }
        if !entries.is_empty() {
            found.extend(self.read(single.0, &format!("[{}]", entries.join(","))));
        }
        indices
            .iter()
            .map(|&index| {
                found
                    .remove(&self.hashes[index])
                    .unwrap_or(Err(Error::reply(single.0, "it is not this block's trace")))
            })
            .collect()
    }

    /// Reads a reply beside its block, which names and describes the transactions.
    fn read(&self, method: &'static str, reply: &str) -> Vec<(B256, Result<Trace, Error>)> {
        // `trace_*` takes no block hash, so it may have traced a block that replaced this one.
        if reply.contains(r#""blockHash""#)
            && !reply.contains(&self.block.header.hash.unwrap_or_default().to_string())
        {
            return Vec::new();
        }
        let text = format!(
            r#"{{"chainId":{},"block":{},"callTracer":{reply}}}"#,
            self.node.chain_id(),
            self.text
        );
        let keyed = |trace: Result<Trace, txguard_trace::Error>| match trace {
            Ok(trace) if trace.coverage().calls => Some((trace.tx().hash?, Ok(trace))),
            Ok(_) => None,
            Err(error) => Some((error.hash()?, Err(Error::reply(method, error.cause())))),
        };
        self.reader().read(text.as_bytes()).filter_map(keyed).collect()
    }

    fn reader(&self) -> Reader {
        Reader { limits: self.node.0.client.options.limits, foreign: None }
    }

    async fn by_prestate(&self, indices: &[usize]) -> Traces {
        const METHOD: &str = "debug_traceTransaction";
        let calls = indices
            .iter()
            .map(|&index| (METHOD, json!([self.hashes[index], {"tracer": "prestateTracer"}])))
            .collect();
        let (executor, mut traces) = (self.node.executor(self.block.header.clone()), Vec::new());
        for (&index, reply) in indices.iter().zip(self.node.0.client.batch(calls).await) {
            let replay = async {
                // Clients differ on what they leave out. The receipt shows whether it mattered.
                let mut state: Prestate = parse(METHOD, &reply?)?;
                state.gaps = Gaps::Empty;
                let execute = |state: &Prestate| {
                    executor.replay(state, &self.block.transactions[index..=index])
                };
                self.node
                    .with_state(state, self.parent(), execute)
                    .await?
                    .pop()
                    .ok_or(Error::NotFound { method: METHOD })
            };
            traces.push(replay.await);
        }
        traces
    }

    async fn receipts(&self, wanted: &[usize]) -> Result<Vec<Receipt>, Error> {
        const WHOLE: &str = "eth_getBlockReceipts";
        const SINGLE: &str = "eth_getTransactionReceipt";
        let shared = &self.node.0;
        if wanted.len() > 1 && shared.unsupported.load(Relaxed) & BLOCK_RECEIPTS == 0 {
            match shared.client.get::<Vec<Raw>>(WHOLE, json!([self.block.header.hash])).await {
                Ok(all) if all.len() == self.hashes.len() => {
                    return wanted
                        .iter()
                        .map(|&index| self.receipt(WHOLE, index, &all[index]))
                        .collect();
                }
                Err(Error::Unsupported { .. }) => {
                    _ = shared.unsupported.fetch_or(BLOCK_RECEIPTS, Relaxed)
                }
                Err(error @ Error::Unavailable { .. }) => return Err(error),
                _ => {}
            }
        }
        let replies = shared
            .client
            .batch(wanted.iter().map(|&index| (SINGLE, json!([self.hashes[index]]))).collect())
            .await;
        wanted
            .iter()
            .zip(replies)
            .map(|(&index, reply)| self.receipt(SINGLE, index, &reply?))
            .collect()
    }

    fn receipt(&self, method: &'static str, index: usize, text: &Raw) -> Result<Receipt, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Facts {
            block_hash: Option<B256>,
            gas_used: U64,
        }
        let Facts { block_hash, gas_used } = parse(method, text)?;
        let trace = self
            .reader()
            .read(text.get().as_bytes())
            .next()
            .unwrap_or(Err(txguard_trace::Error::UnknownFormat));
        let trace = trace.map_err(|error| Error::reply(method, error.cause()))?;
        // After a reorganisation, the transaction's receipt is another block's.
        let belongs =
            block_hash == self.block.header.hash && trace.tx().hash == Some(self.hashes[index]);
        belongs
            .then_some(Receipt { trace, gas_used: gas_used.to() })
            .ok_or(Error::NotFound { method })
    }
}

impl Receipt {
    /// Joins a trace to its receipt. A replay must also match it.
    fn join(&self, mut trace: Trace, method: Method) -> Result<Trace, Error> {
        let logs = |trace| Trace::logs(trace).map(|log| (log.address(), log.topics(), log.data()));
        let same_outcome =
            self.trace.tx().success.is_none_or(|success| success != trace.reverted());
        let same_gas = trace.root().and_then(|root| root.gas_used()) == Some(self.gas_used);
        if matches!(method, Method::Prestate | Method::State)
            && !(same_outcome && same_gas && logs(&trace).eq(logs(&self.trace)))
        {
            return Err(txguard_evm::Error::Diverged("receipt").into());
        }
        trace
            .join_receipt(&self.trace)
            .map_err(|error| Error::reply("eth_getTransactionReceipt", error))?;
        Ok(trace)
    }
}
