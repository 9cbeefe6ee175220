//! Solidity source, through the parser, the analysis and the shipped model.
#![no_main]

use std::sync::LazyLock;

use txguard::solidity::Auditor;

static AUDITOR: LazyLock<Auditor> = LazyLock::new(|| Auditor::shipped().unwrap());

libfuzzer_sys::fuzz_target!(|source: &str| {
    let report = AUDITOR.audit_source("Fuzz.sol", source);
    assert!((0.0..=1.0).contains(&report.score));
    assert!(!report.to_string().contains('\u{1b}'));
});
