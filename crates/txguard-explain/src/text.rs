//! The explanation for a terminal.

use std::fmt;

use crate::{Explanation, printable};

/// Deeper calls are not indented further, but show their depth.
pub(crate) const MOST_INDENT: usize = 30;

impl fmt::Display for Explanation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let report = self.report;
        writeln!(
            f,
            "{}\n{}, score {:.3}, {} frames",
            self.title(),
            report.verdict,
            report.score,
            report.frames
        )?;
        if !report.missing.is_empty() {
            writeln!(f, "The input lacks: {}", printable(&report.missing.join(", ")))?;
        }

        f.write_str(if report.findings.is_empty() { "" } else { "\nFindings\n" })?;
        for (number, finding) in (1..).zip(&report.findings) {
            let frames: String = finding.frames.iter().map(|frame| format!(" {frame}")).collect();
            writeln!(
                f,
                "  [{number}] {}: {}{frames}",
                printable(&finding.kind),
                printable(&finding.message)
            )?;
        }

        let (changes, more) = self.changes();
        f.write_str(if changes.is_empty() { "" } else { "\nAsset changes\n" })?;
        for (change, amount) in changes {
            let role =
                if Some(change.account) == self.trace.tx().sender { " (sender)" } else { "" };
            writeln!(f, "  {:#x}  {amount}{role}", change.account)?;
        }
        if more > 0 {
            writeln!(f, "  … {more} smaller ones")?;
        }

        f.write_str(if report.frames == 0 { "" } else { "\nCalls\n" })?;
        for line in self.outline() {
            let id = line.frame.as_ref().map_or(String::new(), |frame| frame.id.to_string());
            let cited: String = line
                .frame
                .iter()
                .flat_map(|frame| &frame.findings)
                .map(|number| format!(" [{number}]"))
                .collect();
            let depth =
                if line.depth > MOST_INDENT { format!("({}) ", line.depth) } else { String::new() };
            writeln!(
                f,
                "{id:>7} {:indent$}{depth}{}{cited}",
                "",
                line.text,
                indent = 2 * line.depth.min(MOST_INDENT)
            )?;
        }
        Ok(())
    }
}
