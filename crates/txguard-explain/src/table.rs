//! Reports as the rows of a table.

use std::{borrow::Cow, fmt};

use txguard_detect::Report;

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

/// Text that a terminal only shows: control characters, and those that reorder or hide text, are
/// written as escapes.
pub fn printable(text: &str) -> Cow<'_, str> {
    let plain = |c: char| matches!(c, '\'' | '"' | '\\') || c.escape_debug().len() == 1;
    if text.chars().all(plain) {
        return text.into();
    }
    text.chars().flat_map(|c| if plain(c) { vec![c] } else { c.escape_debug().collect() }).collect()
}
