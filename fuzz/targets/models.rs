//! The three kinds of model file, each used if it loads.
#![no_main]

use std::sync::LazyLock;

use txguard::{
    Scanner, Trace,
    detect::{Anomaly, Exploit, Model},
    model::{Device, Transformer},
    solidity,
};

static TRACE: LazyLock<Trace> = LazyLock::new(|| {
    Trace::from_json(include_str!("../../examples/traces/attacks/call-injection.json")).unwrap()
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let model = str::from_utf8(data).ok().and_then(|json| Model::from_json(json).ok());
    if let Some(exploit) = model.and_then(|model| Exploit::new(model, []).ok()) {
        txguard_fuzz::scan(&Scanner::empty().with(exploit), &TRACE);
    }
    if let Ok(transformer) = Transformer::from_bytes(data, Device::Cpu) {
        txguard_fuzz::scan(&Scanner::empty().with(Anomaly(transformer)), &TRACE);
    }
    if let Ok(model) = solidity::Model::from_bytes(data) {
        let source = include_str!("../../examples/audit/Vault.sol");
        let report = solidity::Auditor::new(model).audit_source("Vault.sol", source);
        assert!((0.0..=1.0).contains(&report.score));
    }
});
