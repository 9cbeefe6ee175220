//! The explanation as one page, which runs no script and loads nothing.

use std::fmt;

use foldhash::HashSet;
use txguard_trace::text::escape_markup as escape;

use crate::{Explanation, text::MOST_INDENT};

impl Explanation<'_> {
    /// A self-contained page, with a picture of the money flow and findings that link to their frames.
    pub fn html(&self) -> String {
        fmt::from_fn(|f| self.write_page(f)).to_string()
    }

    fn write_page(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (report, title, outline) = (self.report, escape(&self.title()), self.outline());
        writeln!(
            f,
            r#"<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">"#
        )?;
        writeln!(
            f,
            r#"<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"#
        )?;
        writeln!(
            f,
            "<title>{}: {title}</title><style>{}</style><h1>{title}</h1>",
            report.verdict,
            include_str!("page.css")
        )?;
        writeln!(
            f,
            r#"<p><span class="verdict {0}">{0}</span> score {1:.3}, {2} frames"#,
            report.verdict, report.score, report.frames
        )?;
        if !report.missing.is_empty() {
            writeln!(
                f,
                r#"<p class="note">The input lacks: {}"#,
                escape(&report.missing.join(", "))
            )?;
        }

        if !report.findings.is_empty() {
            writeln!(f, "<h2>Findings</h2><ol>")?;
            for (number, finding) in (1..).zip(&report.findings) {
                write!(
                    f,
                    r#"<li id="finding{number}"><b>{}</b>: {}"#,
                    escape(&finding.kind),
                    escape(&finding.message)
                )?;
                finding.frames.iter().try_for_each(|frame| {
                    write!(f, r##" <a href="#f{}">{frame}</a>"##, frame.index())
                })?;
            }
            writeln!(f, "</ol>")?;
        }

        let shown: HashSet<_> =
            outline.iter().filter_map(|line| line.frame.as_ref()).map(|frame| frame.id).collect();
        if let Some((svg, more)) = self.picture(|frame| shown.contains(&frame)) {
            writeln!(f, "<h2>Money flow</h2>{svg}")?;
            write_more(f, more, "lesser routes")?;
        }

        let (changes, more) = self.changes();
        if !changes.is_empty() {
            writeln!(f, "<h2>Asset changes</h2><table>")?;
            for (change, amount) in changes {
                let (class, role) = (
                    if change.amount.is_negative() { "loss" } else { "gain" },
                    if Some(change.account) == self.trace.tx().sender { " (sender)" } else { "" },
                );
                writeln!(
                    f,
                    r#"<tr><td>{:#x}{role}<td class="{class}">{}"#,
                    change.account,
                    escape(&amount)
                )?;
            }
            writeln!(f, "</table>")?;
            write_more(f, more, "smaller changes")?;
        }

        // Flat rows: browsers stop nesting elements long before the EVM stops nesting calls.
        write!(f, r#"<h2>Calls</h2><div class="calls">"#)?;
        for line in outline {
            let (text, indent) = (escape(&line.text), 2 * line.depth.min(MOST_INDENT));
            let Some(frame) = line.frame else {
                write!(f, r#"<div class="note"><span></span>{:indent$}{text}</div>"#, "")?;
                continue;
            };
            let class = if !frame.findings.is_empty() {
                "cited"
            } else if frame.quiet {
                "quiet"
            } else {
                ""
            };
            write!(
                f,
                r#"<div id="f{}" class="{class}"><span>{}</span>{:indent$}{text}"#,
                frame.id.index(),
                frame.id,
                ""
            )?;
            frame.findings.iter().try_for_each(|number| {
                write!(f, r##" <a href="#finding{number}">[{number}]</a>"##)
            })?;
            write!(f, "</div>")?;
        }
        writeln!(f, "</div></html>")
    }
}

fn write_more(f: &mut fmt::Formatter<'_>, count: usize, what: &str) -> fmt::Result {
    if count > 0 { writeln!(f, r#"<p class="note">{count} {what} are not shown."#) } else { Ok(()) }
}
