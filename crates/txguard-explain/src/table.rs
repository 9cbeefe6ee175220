//! Reports as the rows of a table.

use std::fmt;

use txguard_detect::Report;
use txguard_trace::text::printable;

/// The heading over [`table_row`]s.
pub const TABLE_HEADER: &str = "VERDICT     SCORE  FRAMES  TRANSACTION";

/// A report as a line, with its findings or its error below.
pub fn table_row(report: &Report) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let Report { verdict, score, frames, hash, id, findings, error, .. } = report;
        write!(f, "{verdict:10}  {score:.3}  {frames:6}  ")?;
        match (hash, id) {
            (Some(hash), Some(id)) => writeln!(f, "{hash}  {}", printable(id)),
            (Some(hash), None) => writeln!(f, "{hash}"),
            (None, id) => writeln!(f, "{}", printable(id.as_deref().unwrap_or("-"))),
        }?;
        findings.iter().try_for_each(|finding| {
            writeln!(f, "    {}: {}", printable(&finding.kind), printable(&finding.message))
        })?;
        match error {
            Some(error) => writeln!(f, "    {}", printable(error)),
            None if *verdict == txguard_detect::Verdict::Unchecked => {
                writeln!(f, "    missing: {}", printable(&report.missing.join(", ")))
            }
            None => Ok(()),
        }
    })
}
