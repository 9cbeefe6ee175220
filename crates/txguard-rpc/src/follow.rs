use std::{collections::VecDeque, fmt, time::Duration};

use alloy_primitives::B256;
use futures_util::{
    Stream, StreamExt,
    future::join_all,
    stream::{self, BoxStream},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use txguard_evm::Header;
use txguard_trace::Trace;

use crate::{Error, Node, TracedBlock, client::parse};

/// The deepest reorganisation that is noticed.
const REMEMBERED_BLOCKS: usize = 256;
/// A busy pool must not hold up the blocks. What is passed over is checked when it is mined.
const MOST_PENDING_AT_ONCE: usize = 256;

/// How far a [`Follower`] has come. Save it with serde, after acting on each event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    next: u64,
    /// The latest blocks yielded, oldest first, each with its flagged transactions.
    recent: VecDeque<(B256, Vec<B256>)>,
}

impl Cursor {
    /// A cursor just before this block.
    pub fn at(number: u64) -> Self {
        Self { next: number, recent: VecDeque::new() }
    }

    /// The number of the next block.
    pub fn next_block(&self) -> u64 {
        self.next
    }

    /// The hash that was yielded for a block, if it is remembered.
    fn hash_of(&self, number: u64) -> Option<B256> {
        let age = self.next.checked_sub(number)?.checked_sub(1)?;
        self.recent.iter().nth_back(age.try_into().ok()?).map(|(hash, _)| *hash)
    }
}

/// What a [`Follower`] has seen.
#[derive(Debug)]
pub enum Event {
    /// The next block of the chain.
    Block(TracedBlock),
    /// A block that was yielded has left the chain, and alerts on it are withdrawn. The latest
    /// goes first, and their replacements follow.
    Dropped {
        /// Its number.
        number: u64,
        /// Its hash.
        hash: B256,
        /// The transactions that were [flagged](Follower::flag) in it.
        flagged: Vec<B256>,
    },
    /// A pending transaction, simulated on the latest state.
    Pending(B256, Result<Trace, Error>),
    /// The node cannot be followed for now. Nothing is skipped: the next call tries again.
    Stalled(Error),
}

/// Yields each block of a chain once and in order, by subscription where the node offers one and
/// otherwise by polling.
pub struct Follower {
    node: Node,
    cursor: Cursor,
    /// The last block to yield. With none, it follows the chain for good.
    pub until: Option<u64>,
    /// Whether to yield pending transactions too.
    pub pending: bool,
    /// How long to wait for a new block before asking again.
    pub poll: Duration,
    /// The head that was last seen.
    head: Option<Header>,
    fetched: VecDeque<Result<TracedBlock, Error>>,
    simulated: VecDeque<Event>,
    filter: Option<Value>,
    new_heads: Option<BoxStream<'static, ()>>,
    stalls: u32,
}

impl Follower {
    /// A follower that goes on from `cursor`.
    pub fn new(node: Node, cursor: Cursor) -> Self {
        let (until, pending, head, fetched, simulated, filter, new_heads, stalls) =
            Default::default();
        Self {
            node,
            cursor,
            until,
            pending,
            poll: Duration::from_secs(1),
            head,
            fetched,
            simulated,
            filter,
            new_heads,
            stalls,
        }
    }

    /// Where it is, the last event included.
    pub fn cursor(&self) -> &Cursor {
        &self.cursor
    }

    /// Notes an alert on a transaction of the last block, to be named if that block is dropped.
    pub fn flag(&mut self, transaction: B256) {
        if let Some((_, flagged)) = self.cursor.recent.back_mut() {
            flagged.push(transaction);
        }
    }

    /// Waits for the next event. There is none only after the block [`until`](Self::until).
    pub async fn next(&mut self) -> Option<Event> {
        if self.stalls > 0 {
            tokio::time::sleep(self.node.0.client.pause(self.stalls - 1)).await;
        }
        while self.until.is_none_or(|last| self.cursor.next <= last) {
            match self.step().await {
                Ok(None) => self.stalls = 0,
                Ok(event) => {
                    self.stalls = 0;
                    return event;
                }
                Err(error) => {
                    (self.stalls, self.head) = (self.stalls.saturating_add(1), None);
                    self.fetched.clear();
                    return Some(Event::Stalled(error));
                }
            }
        }
        None
    }

    /// A stream of what `judge` makes of each event, with the cursor to save once that has been
    /// acted on. `judge` gets the follower too, to [`flag`](Self::flag) transactions.
    pub fn into_stream<T>(
        self,
        judge: impl FnMut(Event, &mut Self) -> T + Send,
    ) -> impl Stream<Item = (T, Cursor)> + Send {
        stream::unfold((self, judge), |(mut follower, mut judge)| async move {
            let event = follower.next().await?;
            let judged = judge(event, &mut follower);
            Some(((judged, follower.cursor.clone()), (follower, judge)))
        })
    }

    async fn step(&mut self) -> Result<Option<Event>, Error> {
        if let Some(event) = self.simulated.pop_front() {
            return Ok(Some(event));
        }
        if let Some(block) = self.fetched.pop_front().transpose()? {
            if self.cursor.recent.back().is_some_and(|(last, _)| *last != block.parent_hash) {
                return Ok(self.drop_last());
            }
            self.cursor.recent.push_back((block.hash, Vec::new()));
            self.cursor.recent.drain(..self.cursor.recent.len().saturating_sub(REMEMBERED_BLOCKS));
            self.cursor.next = block.number.saturating_add(1);
            return Ok(Some(Event::Block(block)));
        }

        // What reaches the pool before the filter is made is not seen until it is mined.
        let mut filter_error = None;
        if self.pending && self.filter.is_none() {
            let made = self.node.0.client.get("eth_newPendingTransactionFilter", json!([])).await;
            (self.filter, filter_error) =
                made.map_or_else(|error| (None, Some(error)), |filter| (Some(filter), None));
        }
        let head = match self.head.take().filter(|head| head.number >= self.cursor.next) {
            Some(ahead) => ahead,
            None => self.node.head().await?,
        };
        let number: u64 = head.number.to();
        if number >= self.cursor.next {
            let numbers = (self.cursor.next..=number.min(self.until.unwrap_or(number)))
                .take(self.node.0.client.options.concurrency.max(1));
            (self.fetched, self.head) =
                (join_all(numbers.map(|number| self.node.block(number))).await.into(), Some(head));
        } else if self.cursor.hash_of(number).is_some_and(|yielded| Some(yielded) != head.hash) {
            // The chain has changed without growing.
            return Ok(self.drop_last());
        } else {
            // A node without a pool is reported only here, so that its blocks are still followed.
            filter_error.map_or(Ok(()), Err)?;
            self.simulate_pending(&head).await?;
            if self.simulated.is_empty() {
                self.wait().await;
            }
        }
        Ok(None)
    }

    fn drop_last(&mut self) -> Option<Event> {
        self.fetched.clear();
        self.head = None;
        let (hash, flagged) = self.cursor.recent.pop_back()?;
        self.cursor.next = self.cursor.next.saturating_sub(1);
        Some(Event::Dropped { number: self.cursor.next, hash, flagged })
    }

    async fn simulate_pending(&mut self, head: &Header) -> Result<(), Error> {
        const CHANGES: &str = "eth_getFilterChanges";
        // A node forgets its filters when it restarts, so one that fails is made again.
        let (Some(filter), client) = (self.filter.take(), &self.node.0.client) else {
            return Ok(());
        };
        let hashes: Vec<B256> = parse(CHANGES, &client.call(CHANGES, &json!([filter])).await?)?;
        self.filter = Some(filter);
        let node = &self.node;
        let simulate = |&hash| async move {
            node.pending(head, hash).await.map(|trace| Event::Pending(hash, trace))
        };
        let latest = &hashes[hashes.len().saturating_sub(MOST_PENDING_AT_ONCE)..];
        self.simulated =
            join_all(latest.iter().map(simulate)).await.into_iter().flatten().collect();
        Ok(())
    }

    /// A subscription only ends the wait early, so losing it loses no block.
    async fn wait(&mut self) {
        if self.new_heads.is_none() {
            self.new_heads = self.subscribe().await;
        }
        let mut never = stream::pending().boxed();
        if tokio::time::timeout(self.poll, self.new_heads.as_mut().unwrap_or(&mut never).next())
            .await
            == Ok(None)
        {
            self.new_heads = None;
            tokio::time::sleep(self.poll).await;
        }
    }

    async fn subscribe(&mut self) -> Option<BoxStream<'static, ()>> {
        #[cfg(feature = "ws")]
        {
            use alloy_provider::Provider;
            let client = &self.node.0.client;
            if client.provider.client().pubsub_frontend().is_some() {
                let subscription =
                    client.provider.subscribe::<_, Value>(("newHeads",)).into_future();
                return Some(
                    client
                        .send("eth_subscribe", subscription)
                        .await
                        .ok()?
                        .into_stream()
                        .map(drop)
                        .boxed(),
                );
            }
        }
        None
    }
}

impl fmt::Debug for Follower {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Follower")
            .field("node", &self.node)
            .field("next", &self.cursor.next)
            .finish_non_exhaustive()
    }
}
