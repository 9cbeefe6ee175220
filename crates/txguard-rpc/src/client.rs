//! Requests: bounded, timed, batched and retried.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use alloy_provider::{Provider, RootProvider};
use alloy_rpc_client::BatchRequest;
use alloy_transport::TransportResult;
use futures_util::future::join_all;
use serde::de::DeserializeOwned;
use serde_json::{Value, value::RawValue};
use tokio::{sync::Semaphore, time};
use txguard_trace::Limits;

use crate::{Error, Method, error::Secrets};

/// How to use a node.
#[derive(Clone, Debug)]
pub struct Options {
    /// The ways of getting a trace, in the order in which they are tried.
    pub methods: Vec<Method>,
    /// Whether local replays record basic blocks and storage.
    pub detail: bool,
    /// The most requests in flight.
    pub concurrency: usize,
    /// The most calls in one request.
    pub batch: usize,
    /// The longest wait for one reply.
    pub timeout: Duration,
    /// How often a request is tried again after a passing fault.
    pub retries: u32,
    /// The wait before the first retry. It doubles each time, up to a minute.
    pub backoff: Duration,
    /// Bounds on each trace.
    pub limits: Limits,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            methods: vec![Method::CallTracer, Method::Parity, Method::Prestate, Method::State],
            detail: false,
            concurrency: 8,
            batch: 100,
            timeout: Duration::from_secs(60),
            retries: 6,
            backoff: Duration::from_millis(250),
            limits: Limits::default(),
        }
    }
}

impl Options {
    /// Options for basic blocks and storage: replay first, and where that does not match the
    /// receipt, the node's own trace.
    pub fn detailed() -> Self {
        Self {
            methods: vec![Method::Prestate, Method::State, Method::CallTracer, Method::Parity],
            detail: true,
            ..Self::default()
        }
    }
}

/// A reply as text, since deep traces are beyond serde's recursion.
pub(crate) type Raw = Box<RawValue>;

pub(crate) struct Client {
    pub(crate) provider: RootProvider,
    pub(crate) options: Options,
    secrets: Secrets,
    permits: Semaphore,
    takes_batches: AtomicBool,
}

pub(crate) fn parse<T: DeserializeOwned>(method: &'static str, raw: &RawValue) -> Result<T, Error> {
    serde_json::from_str(raw.get()).map_err(|error| Error::reply(method, error))
}

impl Client {
    pub(crate) fn new(provider: RootProvider, options: Options, secrets: Secrets) -> Self {
        let permits = Semaphore::new(options.concurrency.clamp(1, 1024));
        Self { provider, options, secrets, permits, takes_batches: AtomicBool::new(true) }
    }

    pub(crate) async fn get<T: DeserializeOwned>(
        &self,
        method: &'static str,
        params: Value,
    ) -> Result<T, Error> {
        parse(method, &self.call(method, &params).await?)
    }

    /// One call. A null is retried, as a node behind a balancer may lag behind its neighbour.
    pub(crate) async fn call(&self, method: &'static str, params: &Value) -> Result<Raw, Error> {
        self.retry(|| self.once(method, params)).await
    }

    pub(crate) async fn once(&self, method: &'static str, params: &Value) -> Result<Raw, Error> {
        let request =
            async { self.provider.client().request::<_, Raw>(method, params.clone()).await };
        Some(self.send(method, request).await?)
            .filter(|raw| raw.get() != "null")
            .ok_or(Error::NotFound { method })
    }

    /// Many calls, in as few requests as the node takes.
    pub(crate) async fn batch(&self, calls: Vec<(&'static str, Value)>) -> Vec<Result<Raw, Error>> {
        let chunks = calls.chunks(self.options.batch.max(1)).map(|chunk| async move {
            let mut replies = Vec::new();
            if chunk.len() > 1 && self.takes_batches.load(Relaxed) {
                match self.retry(|| self.send(chunk[0].0, self.send_batch(chunk))).await {
                    Err(error) if error.is_transient() => return vec![Err(error); chunk.len()],
                    Err(_) => self.takes_batches.store(false, Relaxed),
                    Ok(answered) => replies = answered,
                }
            }
            // What the batch did not settle is asked for alone.
            replies.resize(chunk.len(), None);
            let settle = |(reply, call): (Option<Raw>, _)| async move {
                if let Some(raw) = reply { Ok(raw) } else { self.call_one(call).await }
            };
            join_all(replies.into_iter().zip(chunk).map(settle)).await
        });
        join_all(chunks).await.into_iter().flatten().collect()
    }

    async fn call_one(&self, (method, params): &(&'static str, Value)) -> Result<Raw, Error> {
        self.call(method, params).await
    }

    async fn send_batch(
        &self,
        calls: &[(&'static str, Value)],
    ) -> TransportResult<Vec<Option<Raw>>> {
        let mut batch = BatchRequest::new(self.provider.client());
        let waiters = calls
            .iter()
            .map(|(method, params)| batch.add_call::<_, Raw>(*method, params))
            .collect::<Result<Vec<_>, _>>()?;
        batch.send().await?;
        Ok(join_all(waiters)
            .await
            .into_iter()
            .map(|reply| reply.ok().filter(|raw| raw.get() != "null"))
            .collect())
    }

    pub(crate) async fn send<T>(
        &self,
        method: &'static str,
        request: impl Future<Output = TransportResult<T>>,
    ) -> Result<T, Error> {
        let _permit = self.permits.acquire().await;
        match time::timeout(self.options.timeout, request).await {
            Ok(reply) => {
                reply.map_err(|error| Error::from_transport(method, &error, &self.secrets))
            }
            Err(_) => Err(Error::Unavailable {
                method,
                cause: format!("no reply in {:?}", self.options.timeout),
            }),
        }
    }

    async fn retry<T, F: Future<Output = Result<T, Error>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Result<T, Error> {
        for tried in 0..self.options.retries {
            match attempt().await {
                // What is truly absent should not take the whole backoff to say so.
                Err(Error::NotFound { .. }) if tried >= 2 => break,
                Err(error) if error.is_transient() => time::sleep(self.pause(tried)).await,
                settled => return settled,
            }
        }
        attempt().await
    }

    pub(crate) fn pause(&self, failures: u32) -> Duration {
        self.options.backoff.saturating_mul(1 << failures.min(20)).min(Duration::from_secs(60))
    }
}
