use serde::Serialize;
use serde_json::{Value, json};
use txguard_detect::{Prices, Verdict};
use txguard_evm::{Header, Need, Prestate, Transaction};
use txguard_trace::U256;

use crate::{Check, Entry, Environment, Request, check};

/// How to check against a node.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Options {
    /// The signer's past transfers, oldest first.
    pub history: Vec<Entry>,
    /// Show the node a transaction, so that it sends the state for it at once. That saves most
    /// round trips, and tells the node what is about to be signed.
    pub reveal: bool,
    /// The most JSON-RPC calls for one check; 200 by default.
    pub max_calls: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { history: Vec::new(), reveal: false, max_calls: 200 }
    }
}

/// A JSON-RPC call for the caller to make.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs)]
pub struct Call {
    pub method: &'static str,
    pub params: Value,
}

/// Checks a request against a node. `ask` makes one batch of calls and returns their results in
/// order, with `None` for any that failed. It owns the network and the clock: when time is up it
/// returns nothing, and what was not checked by then is reported as such.
pub async fn check_live(
    request: Request,
    options: Options,
    mut ask: impl AsyncFnMut(&[Call]) -> Vec<Option<Value>>,
) -> Check {
    let mut session = Session::new(request, options);
    while !session.calls().is_empty() {
        let results = ask(session.calls()).await;
        session.answer(results);
    }
    session.finish()
}

/// [`check_live`] without `async`: make the [`calls`](Self::calls) and [`answer`](Self::answer)
/// them until there are none.
#[derive(Debug)]
pub struct Session {
    request: Request,
    options: Options,
    calls: Vec<Call>,
    calls_made: usize,
    /// The chain's id and its latest block, once the node has told them.
    chain: Option<(u64, Header)>,
    state: Prestate,
    latest: Option<Check>,
}

impl Session {
    /// Starts a check.
    pub fn new(request: Request, options: Options) -> Self {
        let mut calls = vec![
            Call { method: "eth_chainId", params: json!([]) },
            Call { method: "eth_getBlockByNumber", params: json!(["latest", false]) },
        ];
        let shown = request
            .intent()
            .ok()
            .filter(|_| options.reveal)
            .and_then(|intent| intent.calls.into_iter().next());
        calls.extend(shown.map(|Transaction { from, to, value, input, .. }| Call {
            method: "debug_traceCall",
            params: json!([{"from": from, "to": to, "value": value, "data": input}, "latest", {"tracer": "prestateTracer"}]),
        }));
        Self {
            request,
            options,
            calls,
            calls_made: 0,
            chain: None,
            state: Prestate::default(),
            latest: None,
        }
    }

    /// The next batch. It is empty once the check is done, or can get no further.
    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    /// Takes the batch's results, in order.
    pub fn answer(&mut self, results: Vec<Option<Value>>) {
        self.calls_made += std::mem::take(&mut self.calls).len();
        let mut results = results.into_iter().map(Option::unwrap_or_default);
        let mut whole = true;
        if let Some(latest) = &self.latest {
            for &need in &latest.needs {
                whole &= self
                    .state
                    .absorb(need, &results.by_ref().take(need.calls(0).len()).collect::<Vec<_>>())
                    .is_ok();
            }
        } else {
            let mut next = || results.next().unwrap_or_default();
            let chain_id =
                serde_json::from_value::<U256>(next()).ok().and_then(|id| id.try_into().ok());
            self.chain = chain_id.zip(serde_json::from_value(next()).ok());
            self.state = serde_json::from_value(next()).unwrap_or_default();
        }

        let Some((chain_id, head)) = &self.chain else { return };
        let environment = Environment {
            chain_id: *chain_id,
            header: &head.next(),
            state: &self.state,
            history: &self.options.history,
            prices: Prices::builtin(),
        };
        let latest = self.latest.insert(check(&self.request, &environment));
        let calls = |need: &Need| {
            need.calls(head.number.to()).into_iter().map(|(method, params)| Call { method, params })
        };
        self.calls = latest.needs.iter().flat_map(calls).collect();
        if !whole || self.calls_made + self.calls.len() > self.options.max_calls {
            latest.missing.push(if whole { "max-calls" } else { "node" }.into());
            self.calls.clear();
        }
    }

    /// The result so far. It can be taken at any time, as when time is up, but is benign only
    /// if all the state came: the read that is lacking may be the one that shows the harm.
    pub fn finish(self) -> Check {
        let Some(mut check) = self.latest else {
            return Check::unreadable("the node did not tell its chain and its latest block");
        };
        if check.verdict == Verdict::Benign && !check.needs.is_empty() {
            check.verdict = Verdict::Unchecked;
            check.error = Some("the check was cut short before the node gave all its state".into());
        }
        check
    }
}
