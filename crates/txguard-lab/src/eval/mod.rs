//! Measures of a detector on rows that it was not trained on. Each prints as Markdown.

mod bridgeguard;
mod chart;
#[cfg(feature = "pretrain")]
mod prets;
mod robustness;
mod summary;

use txguard_trace::files::spreadsheet_safe;

#[cfg(feature = "pretrain")]
pub use self::prets::{Prets, PretsTables};
pub use self::{
    bridgeguard::BridgeGuardTables,
    chart::curves_svg,
    robustness::Robustness,
    summary::{Slice, Summary},
};
use crate::{Error, Sample, labels};

/// A test row's result.
#[derive(Clone, Copy, Debug)]
pub struct Scored<'a> {
    /// The row.
    pub sample: &'a Sample,
    /// Its score, or none if it could not be checked, which counts as a miss.
    pub score: Option<f64>,
    /// The likeliest class; 0 is benign.
    pub class: usize,
}

/// The test rows as CSV, for studying the errors.
pub fn scores_csv(rows: &[Scored<'_>]) -> Result<Vec<u8>, Error> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(["hash", "label", "group", "frames", "score"])
        .map_err(std::io::Error::from)?;
    for Scored { sample, score, .. } in rows {
        let (name, label) = (
            labels::key(sample.trace.tx()).unwrap_or_default(),
            if sample.label.attack { "attack" } else { "benign" },
        );
        let record = (
            spreadsheet_safe(&name),
            label,
            spreadsheet_safe(&sample.group),
            sample.trace.frames().len(),
            score,
        );
        csv.serialize(record).map_err(std::io::Error::from)?;
    }
    Ok(csv.into_inner().map_err(csv::IntoInnerError::into_error)?)
}

/// Writes a Markdown table whose columns line up, so that it reads in a terminal too.
fn write_table(
    f: &mut std::fmt::Formatter<'_>,
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> std::fmt::Result {
    let mut rows: Vec<Vec<_>> =
        [header.iter().map(|&name| name.into()).collect()].into_iter().chain(rows).collect();
    let width = |column: usize| {
        rows.iter().map(|row: &Vec<String>| row[column].chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..header.len()).map(width).collect();
    rows.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    for row in rows {
        row.iter().zip(&widths).try_for_each(|(cell, width)| write!(f, "| {cell:width$} "))?;
        writeln!(f, "|")?;
    }
    Ok(())
}
