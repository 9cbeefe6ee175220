//! Each finding has a harmful case and a harmless twin.
#![allow(clippy::unwrap_used, clippy::panic)]

mod live;
mod real;
mod signatures;

use serde_json::Value;
use txguard_wallet::{Check, Request};

fn request(method: &str, params: Value) -> Request {
    Request { method: method.into(), params }
}

/// The verdict, and the kinds of the findings.
fn outcome(check: &Check) -> String {
    check
        .findings
        .iter()
        .fold(check.verdict.to_string(), |text, finding| format!("{text} {}", finding.kind))
}
