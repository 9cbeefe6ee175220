use std::{
    fmt,
    sync::{Arc, atomic::AtomicU8},
};

use alloy_primitives::{Address, B256, Bytes, U64};
use alloy_provider::{Provider, RootProvider};
use serde_json::json;
use txguard_evm::{Executor, Header, Prestate, Rules, Transaction};
use txguard_trace::{Trace, abi::Words};

use crate::{
    Error, Options,
    client::{Client, Raw, parse},
    error::Secrets,
    tracing::Job,
};

/// A node to get traces from. It is cheap to clone, and clones share their bounds.
#[derive(Clone)]
pub struct Node(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) client: Client,
    pub(crate) chain_id: u64,
    /// A bit for each method that the node has said it does not offer.
    pub(crate) unsupported: AtomicU8,
}

/// A block's transactions, traced.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct TracedBlock {
    pub number: u64,
    pub hash: B256,
    pub parent_hash: B256,
    /// Each transaction's hash with its trace, or why no method gave one.
    pub traces: Vec<(B256, Result<Trace, Error>)>,
}

impl Node {
    /// Uses the caller's own provider, with its transport and layers.
    pub async fn new(provider: &impl Provider, options: Options) -> Result<Self, Error> {
        Self::with(provider.root().clone(), options, Secrets::default()).await
    }

    /// Connects to an `http`, `https`, `ws` or `wss` URL.
    #[cfg(any(feature = "http", feature = "ws"))]
    pub async fn connect(url: &str, options: Options) -> Result<Self, Error> {
        let (secrets, builder) = (Secrets::of(url), alloy_provider::ProviderBuilder::default());
        let provider = match url.split_once("://").unwrap_or_default().0.to_lowercase().as_str() {
            #[cfg(feature = "http")]
            "http" | "https" => builder.connect_http(url.parse().map_err(|_| Error::Url)?),
            #[cfg(feature = "ws")]
            "ws" | "wss" => {
                // Requests time out by themselves, so the connection may keep trying for good.
                let socket = alloy_provider::WsConnect::new(url)
                    .with_max_retries(u32::MAX)
                    .with_retry_interval(options.backoff);
                let connected =
                    tokio::time::timeout(options.timeout, builder.connect_ws(socket)).await;
                let timed_out =
                    |_| Error::Unavailable { method: "connect", cause: "no reply".into() };
                connected
                    .map_err(timed_out)?
                    .map_err(|error| Error::from_transport("connect", &error, &secrets))?
            }
            _ => return Err(Error::Url),
        };
        Self::with(provider, options, secrets).await
    }

    async fn with(
        provider: RootProvider,
        options: Options,
        secrets: Secrets,
    ) -> Result<Self, Error> {
        let client = Client::new(provider, options, secrets);
        let chain_id = client.get::<U64>("eth_chainId", json!([])).await?.to();
        Ok(Self(Arc::new(Shared { client, chain_id, unsupported: AtomicU8::new(0) })))
    }

    /// The chain that it serves.
    pub fn chain_id(&self) -> u64 {
        self.0.chain_id
    }

    /// The latest block's header.
    pub async fn head(&self) -> Result<Header, Error> {
        self.0.client.get("eth_getBlockByNumber", json!(["latest", false])).await
    }

    /// Traces a block. A transaction that no method can trace does not fail the others; a
    /// [transient](Error::is_transient) fault fails the block.
    pub async fn block(&self, number: u64) -> Result<TracedBlock, Error> {
        const METHOD: &str = "eth_getBlockByNumber";
        let job = Job::new(
            self,
            METHOD,
            self.0.client.call(METHOD, &json!([U64::from(number), true])).await?,
        )?;
        let header = &job.block.header;
        let (hash, parent_hash) = header
            .hash
            .zip(header.parent_hash)
            .filter(|_| header.number == number)
            .ok_or(Error::reply(METHOD, "it is not that block"))?;
        let all: Vec<_> = (0..job.hashes.len()).collect();
        Ok(TracedBlock {
            number,
            hash,
            parent_hash,
            traces: job.hashes.iter().copied().zip(job.trace(&all).await?).collect(),
        })
    }

    /// Traces a mined transaction.
    pub async fn transaction(&self, hash: B256) -> Result<Trace, Error> {
        const METHOD: &str = "eth_getBlockByHash";
        let transaction: Transaction =
            self.0.client.get("eth_getTransactionByHash", json!([hash])).await?;
        let block = transaction.block_hash.ok_or(Error::NotMined)?;
        let job = Job::new(self, METHOD, self.0.client.call(METHOD, &json!([block, true])).await?)?;
        let index = job
            .hashes
            .iter()
            .position(|listed| *listed == hash)
            .ok_or(Error::NotFound { method: METHOD })?;
        job.trace(&[index]).await?.pop().unwrap_or(Err(Error::NotFound { method: METHOD }))
    }

    /// Runs transactions that are not mined, in sequence, on the state after `head`. The node sees
    /// only reads of state.
    pub async fn simulate(
        &self,
        head: &Header,
        transactions: &[Transaction],
    ) -> Result<Vec<Trace>, Error> {
        let mut executor = self.executor(head.next());
        executor.rules = Rules::for_simulation(self.0.chain_id, &executor.header);
        self.with_state(Prestate::default(), head.number.to(), |state| {
            executor.simulate(state, transactions)
        })
        .await
    }

    /// What each token says that its name is, at the latest block, if it says. The tokens chose
    /// these texts: escape them.
    pub async fn token_names(&self, tokens: &[Address]) -> Result<Vec<Option<String>>, Error> {
        const METHOD: &str = "eth_call";
        let ask = |token| (METHOD, json!([{"to": token, "data": "0x06fdde03"}, "latest"]));
        let replies = self.0.client.batch(tokens.iter().map(ask).collect()).await;
        let name = |reply: Result<_, Error>| match reply
            .and_then(|raw: Raw| parse::<Bytes>(METHOD, &raw))
        {
            Err(error) if error.is_transient() => Err(error),
            // `name()` is optional, and a token without it reverts.
            reply => Ok(reply.ok().and_then(|output| Words(&output).label())),
        };
        replies.into_iter().map(name).collect()
    }

    /// Simulates a transaction of the node's pool, unless it has left the pool.
    pub(crate) async fn pending(&self, head: &Header, hash: B256) -> Option<Result<Trace, Error>> {
        const METHOD: &str = "eth_getTransactionByHash";
        let transaction = match self
            .0
            .client
            .call(METHOD, &json!([hash]))
            .await
            .and_then(|raw| parse::<Transaction>(METHOD, &raw))
        {
            Ok(Transaction { block_hash: Some(_), .. }) | Err(Error::NotFound { .. }) => {
                return None;
            }
            Ok(transaction) => transaction,
            Err(error) => return Some(Err(error)),
        };
        self.simulate(head, &[transaction]).await.map(|mut traces| traces.pop()).transpose()
    }

    pub(crate) fn executor(&self, header: Header) -> Executor {
        let Options { detail, limits, .. } = self.0.client.options;
        Executor { detail, limits, ..Executor::new(self.0.chain_id, header) }
    }
}

impl fmt::Debug for Node {
    /// Without the provider, which would show its URL.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Node").field("chain_id", &self.0.chain_id).finish_non_exhaustive()
    }
}
