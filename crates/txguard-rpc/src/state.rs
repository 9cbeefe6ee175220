//! State from plain `eth_*` calls, fetched as execution finds that it needs it.

use serde_json::Value;
use txguard_evm::{Need, Prestate};

use crate::{Error, Node, client::parse};

/// A contract can make each read depend on the last. Real blocks need a few dozen rounds.
const MOST_ROUNDS: usize = 500;

impl Node {
    /// Runs `execute` until the state after block `at` lacks nothing that it needs.
    pub(crate) async fn with_state<T>(
        &self,
        mut state: Prestate,
        at: u64,
        execute: impl Fn(&Prestate) -> Result<T, txguard_evm::Error>,
    ) -> Result<T, Error> {
        for _ in 0..MOST_ROUNDS {
            match execute(&state) {
                Err(txguard_evm::Error::Missing(needs)) => {
                    self.fetch(&mut state, at, needs).await?
                }
                done => return Ok(done?),
            }
        }
        Ok(execute(&state)?)
    }

    async fn fetch(&self, state: &mut Prestate, at: u64, needs: Vec<Need>) -> Result<(), Error> {
        let mut results =
            self.batch(needs.iter().flat_map(|need| need.calls(at)).collect()).await.into_iter();
        needs.into_iter().try_for_each(|need| {
            let results =
                results.by_ref().take(need.calls(at).len()).collect::<Result<Vec<_>, _>>()?;
            state.absorb(need, &results).map_err(|error| Error::reply("a read of state", error))
        })
    }

    /// Makes any calls, batched and retried, and returns their results in order.
    pub async fn batch(&self, calls: Vec<(&'static str, Value)>) -> Vec<Result<Value, Error>> {
        let methods: Vec<_> = calls.iter().map(|&(method, _)| method).collect();
        methods
            .into_iter()
            .zip(self.0.client.batch(calls).await)
            .map(|(method, reply)| parse(method, &reply?))
            .collect()
    }
}
