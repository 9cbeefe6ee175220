//! The CSV of tokens' names.

use std::{collections::BTreeMap, io, path::Path};

use alloy_primitives::Address;

use super::{Table, replace, spreadsheet_safe};
use crate::Error;

const ADDRESS: &str = "address|token|contract_address";

/// Reads a table with the columns `address` and `name`, for [`Names::add_token`](crate::Names::add_token).
pub fn read_tokens(path: &Path) -> Result<BTreeMap<Address, String>, Error> {
    let read = || {
        let (mut table, mut tokens) = (Table::open(path, &[ADDRESS, "name"])?, BTreeMap::new());
        while let Some(row) = table.next_row()? {
            let address = row.parse(ADDRESS, "an address", |text| text.parse().ok())?;
            tokens.insert(address, row.text("name").into());
        }
        Ok(tokens)
    };
    read().map_err(|error: Error| error.in_file(path))
}

/// Writes such a table.
pub fn write_tokens(path: &Path, tokens: &BTreeMap<Address, String>) -> Result<(), Error> {
    let write = || -> io::Result<()> {
        let mut csv = csv::Writer::from_writer(Vec::new());
        csv.write_record(["address", "name"])?;
        for (address, name) in tokens {
            csv.write_record([&address.to_string(), &*spreadsheet_safe(name)])?;
        }
        replace(path, csv.into_inner().map_err(csv::IntoInnerError::into_error)?)
    };
    write().map_err(|error| Error::Io(error).in_file(path))
}
