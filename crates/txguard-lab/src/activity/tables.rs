//! The tables for a terminal, and as CSV.

use std::fmt;

use alloy_primitives::{U256, utils::format_ether};
use txguard_trace::{files::spreadsheet_safe, text::printable};

use super::{Activity, By, Row};
use crate::Error;

/// The first three are text.
const COLUMNS: [&str; 11] = [
    "chain",
    "category",
    "dapp",
    "dapps",
    "contracts",
    "transactions",
    "users",
    "ether",
    "flagged",
    "flagged_share",
    "unchecked",
];
const TABLES: [(By, &str); 3] =
    [(By::Chain, "chain"), (By::Category, "category"), (By::Dapp, "dapp")];

/// With at most so many decimals, and no zeros at the end.
pub(super) fn ether(wei: U256, decimals: usize) -> String {
    let text = format_ether(wei);
    text[..text.len() - 18 + decimals].trim_end_matches('0').trim_end_matches('.').into()
}

impl Row {
    /// The share of the transactions that the scanner flags, if there are any.
    pub fn flagged_share(&self) -> Option<f64> {
        (self.transactions > 0).then(|| self.flagged as f64 / self.transactions as f64)
    }

    fn cells(
        &self,
        text: fn(&str) -> String,
        decimals: usize,
        share: fn(f64) -> String,
    ) -> [String; 11] {
        [
            text(&self.chain),
            text(&self.category),
            text(&self.dapp),
            self.dapps.to_string(),
            self.contracts.to_string(),
            self.transactions.to_string(),
            self.users.to_string(),
            ether(self.wei, decimals),
            self.flagged.to_string(),
            self.flagged_share().map(share).unwrap_or_default(),
            self.unchecked.to_string(),
        ]
    }
}

impl Activity<'_> {
    /// All three tables as one CSV, whose first column says which a row is of. Ether is exact.
    pub fn csv(&self) -> Result<Vec<u8>, Error> {
        let mut out = csv::Writer::from_writer(Vec::new());
        let mut write = |table: &str, cells: [String; 11]| {
            out.write_field(table)
                .and_then(|()| out.write_record(cells))
                .map_err(std::io::Error::from)
        };
        write("table", COLUMNS.map(Into::into))?;
        for (by, table) in TABLES {
            for row in self.rows(by) {
                write(
                    table,
                    row.cells(
                        |text| spreadsheet_safe(text).into(),
                        18,
                        |share| format!("{share:.6}"),
                    ),
                )?;
            }
        }
        Ok(out.into_inner().map_err(|error| error.into_error())?)
    }
}

impl fmt::Display for Activity<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, (by, _)) in TABLES.into_iter().enumerate() {
            let rows = self.rows(by);
            let rows = rows.iter().map(|row| {
                row.cells(
                    |text| printable(text).into(),
                    3,
                    |share| format!("{:.2}%", 100.0 * share),
                )
            });
            let header = COLUMNS.map(|name| name.trim_start_matches("flagged_").to_uppercase());
            let lines: Vec<_> = std::iter::once(header).chain(rows).collect();
            let widths: [_; 11] = std::array::from_fn(|column| {
                lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0).min(60)
            });
            for line in &lines {
                for (column, (cell, width)) in line.iter().zip(widths).enumerate() {
                    match column {
                        ..3 if column <= depth => write!(f, "{cell:width$}  ")?,
                        ..3 => {}
                        3 if by == By::Dapp => {}
                        10 => writeln!(f, "{cell:>width$}")?,
                        _ => write!(f, "{cell:>width$}  ")?,
                    }
                }
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
