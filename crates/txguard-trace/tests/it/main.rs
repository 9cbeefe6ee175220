//! Integration tests of the readers and the flows.
#![allow(clippy::unwrap_used, clippy::panic)]

mod bad_input;
mod files;
mod flows;
mod formats;
mod real;
mod tree;

use txguard_trace::{Address, Error, Trace};

fn account(byte: u8) -> Address {
    Address::repeat_byte(byte)
}

fn trace(json: serde_json::Value) -> Trace {
    Trace::from_json(json.to_string()).unwrap()
}

fn read_all(text: impl AsRef<[u8]>) -> Vec<Result<Trace, Error>> {
    txguard_trace::read(text.as_ref()).collect()
}
