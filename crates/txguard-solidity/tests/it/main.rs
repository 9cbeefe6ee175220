//! The library, as a user calls it.
#![allow(clippy::unwrap_used)]

mod bad_input;
mod contracts;
mod lab;
mod projects;

use std::sync::LazyLock;

use txguard_solidity::{Auditor, Cause, Report};

static AUDITOR: LazyLock<Auditor> = LazyLock::new(|| Auditor::shipped().unwrap());

const BANK: &str = "contract Bank {
    mapping(address => uint) owed;
    function withdraw() external {
        msg.sender.call{value: owed[msg.sender]}(\"\");
        owed[msg.sender] = 0;
    }
}";

fn audit(source: &str) -> Report {
    AUDITOR.audit_source("Test.sol", source)
}

fn causes(report: &Report) -> Vec<Cause> {
    report.problems.iter().map(|problem| problem.cause.clone()).collect()
}
