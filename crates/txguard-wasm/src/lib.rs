//! The WebAssembly half of the JavaScript package. Everything crosses as JSON, and `js/index.ts`
//! gives it types and a provider.

use serde::Serialize;
use txguard_detect::{Config, Prices, Report};
use txguard_trace::Reader;
use txguard_wallet::{Check, Entry, History};
use wasm_bindgen::prelude::*;

fn json(value: &impl Serialize) -> Result<String, JsError> {
    Ok(serde_json::to_string(value)?)
}

/// A scanner with its limits.
#[wasm_bindgen]
#[derive(Debug)]
pub struct Scanner(txguard_detect::Scanner, Reader);

#[wasm_bindgen]
impl Scanner {
    /// Takes a [`Config`].
    #[wasm_bindgen(constructor)]
    pub fn new(config: &str) -> Result<Self, JsError> {
        let config: Config = serde_json::from_str(config)?;
        let reader = Reader { limits: config.limits, ..Reader::default() };
        Ok(Self(txguard_detect::Scanner::new(config)?, reader))
    }

    /// A [`Report`] for each transaction. `chain_id` is for those that do not name theirs.
    pub fn scan(&self, input: &[u8], chain_id: Option<u64>) -> Result<String, JsError> {
        let reports = self.1.read(input).map(|trace| match trace {
            Ok(mut trace) => {
                trace.tx_mut().chain_id = trace.tx().chain_id.or(chain_id);
                self.0.scan(&trace)
            }
            Err(error) => Report::unreadable(error.hash(), error),
        });
        json(&reports.collect::<Vec<_>>())
    }
}

/// A [`txguard_wallet::Session`], or why the request cannot be read.
#[wasm_bindgen]
#[derive(Debug)]
pub struct Session(serde_json::Result<txguard_wallet::Session>);

#[wasm_bindgen]
impl Session {
    /// Bad options are the wallet's fault, and throw. A bad request is the page's, and is unchecked.
    #[wasm_bindgen(constructor)]
    pub fn new(request: &str, options: &str) -> Result<Self, JsError> {
        let options = serde_json::from_str(options)?;
        let request = serde_json::from_str(request);
        Ok(Self(request.map(|request| txguard_wallet::Session::new(request, options))))
    }

    /// The next batch of calls.
    pub fn calls(&self) -> Result<String, JsError> {
        json(&self.0.as_ref().map(|session| session.calls()).unwrap_or_default())
    }

    /// Takes its results, with null for any call that failed.
    pub fn answer(&mut self, results: &str) {
        if let Ok(session) = &mut self.0 {
            session.answer(serde_json::from_str(results).unwrap_or_default());
        }
    }

    /// The [`Check`] so far.
    pub fn finish(self) -> Result<String, JsError> {
        json(&self.0.map_or_else(Check::unreadable, txguard_wallet::Session::finish))
    }
}

/// For each [`Entry`] of an account's history, whether it is poison.
#[wasm_bindgen]
pub fn poisoned(account: &str, entries: &str, chain_id: u64) -> Result<String, JsError> {
    let entries: Vec<Entry> = serde_json::from_str(entries)?;
    json(&History::new(account.parse()?, &entries, Some(chain_id), Prices::builtin()).poisoned())
}
