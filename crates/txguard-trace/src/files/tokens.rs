//! The CSV of tokens' names.

use std::{collections::BTreeMap, path::Path};

use alloy_primitives::Address;

use super::{Table, replace, spreadsheet_safe};
use crate::Error;

const ADDRESS: &str = "address|token|contract_address";
const COLUMNS: [&str; 2] = [ADDRESS, "name"];

/// Reads a table with the columns `address` and `name`, for [`Names::add_token`](crate::Names::add_token).
pub fn read_tokens(path: &Path) -> Result<BTreeMap<Address, String>, Error> {
    let read = || {
        let (mut table, mut tokens) = (Table::open(path, &COLUMNS)?, BTreeMap::new());
        while let Some(row) = table.next_row()? {
            let address = row.parse(ADDRESS, "an address", |text| text.parse().ok())?;
            tokens.insert(address, row.text("name").into());
        }
        Ok(tokens)
    };
    read().map_err(|error: Error| error.in_file(path))
}

/// Adds rows to such a table, or starts one. All that the file holds stays as it is.
pub fn add_tokens(path: &Path, tokens: &BTreeMap<Address, String>) -> Result<(), Error> {
    let add = || {
        let table = match path.exists() {
            true => Table::open(path, &COLUMNS)?,
            false => Table::new("address,name\n".into(), &COLUMNS)?,
        };
        let rows =
            tokens.iter().map(|(token, name)| [token.to_string(), spreadsheet_safe(name).into()]);
        Ok(replace(path, table.with_rows(COLUMNS, rows)?)?)
    };
    add().map_err(|error: Error| error.in_file(path))
}
