//! What the targets check besides the absence of panics.

use std::sync::LazyLock;

use txguard::{
    Scanner, Trace, Verdict,
    explain::Explanation,
    graph::hetero::{Detail, Hetero},
    trace::{Flows, Names, Net},
};

/// Puts a trace through all that follows reading.
pub fn exercise(trace: &Trace) {
    static SCANNER: LazyLock<Scanner> = LazyLock::new(Scanner::default);
    let (report, names) = (scan(&SCANNER, trace), Names::default());
    assert_eq!(report.assets.iter().map(|change| change.amount).sum::<Net>(), Net::ZERO);
    let explanation = Explanation::new(trace, &report, &names, SCANNER.prices());
    assert!(!explanation.to_string().contains('\u{1b}'));
    assert!(!explanation.html().contains("<script"));
    explanation.dot();
    Hetero::new(trace, &Flows::of(trace), &names, Detail::BasicBlocks);
}

/// Scans, and checks what holds with any detectors.
pub fn scan(scanner: &Scanner, trace: &Trace) -> txguard::Report {
    let report = scanner.scan(trace);
    assert!((0.0..=1.0).contains(&report.score));
    assert!(trace.coverage().calls || report.verdict != Verdict::Benign);
    report
}

/// The parts of an input that stands for several files, with form feeds between them.
pub fn parts<const N: usize>(data: &[u8]) -> [&[u8]; N] {
    let mut parts = data.splitn(N, |&byte| byte == 0x0c);
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}
