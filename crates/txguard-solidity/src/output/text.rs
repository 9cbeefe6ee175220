//! Diagnostics in a compiler's style.

use std::fmt::{self, Display, Formatter, Write};

use crate::{Finding, Location, Problem, Report};

/// Writes control characters, and those that reorder or hide text, as escapes.
fn inert(text: impl Display) -> impl Display {
    fmt::from_fn(move |f| {
        text.to_string().chars().try_for_each(|c| match c {
            '\'' | '"' | '\\' => f.write_char(c),
            '\t' => f.write_char(' '),
            _ => c.escape_debug().fmt(f),
        })
    })
}

impl Display for Location {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => inert(self.file.display()).fmt(f),
            line => write!(f, "{}:{line}:{}", inert(self.file.display()), self.column),
        }
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.location, inert(&self.cause))
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (rule, advice) = self.kind.rule();
        writeln!(f, "warning[{rule}]: {}", inert(&self.message))?;
        let own =
            if self.call == self.location { "the external call" } else { "leads to the call" };
        for (index, (location, part)) in
            [(&self.location, own)].into_iter().chain(self.related()).enumerate()
        {
            let source = inert(&location.source).to_string();
            let marks = if index == 0 { "^" } else { "-" }.repeat(source.chars().count());
            writeln!(f, "     {} {location}", if index == 0 { "-->" } else { ":::" })?;
            writeln!(f, "{:5} | {source}\n      | {marks} {part}", location.line)?;
        }
        write!(f, "      = score {:.3}; BLSTM-ATT alone {:.3}", self.score, self.model)?;
        if let Some(most) = self.attention.first() {
            write!(f, ", attending {:.0}% to {}", 100.0 * most.weight, most.location)?;
        }
        writeln!(f, "\n      = help: {advice}")
    }
}

/// The findings. The problems are left to the caller, who may want them on another stream.
impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.findings.iter().try_for_each(|finding| writeln!(f, "{finding}"))
    }
}
