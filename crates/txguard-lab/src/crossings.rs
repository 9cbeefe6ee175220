use std::path::Path;

use txguard_detect::bridge::{Crossing, Outcome, reconcile};
use txguard_trace::{
    Error, U256,
    files::{Row, Table},
};

/// A release, and where it was read.
#[derive(Clone, Debug)]
pub struct Release {
    /// What it pays.
    pub crossing: Crossing,
    /// Its transaction, if the file names it.
    pub hash: String,
}

/// Both sides of a bridge, from CSV files of decoded events.
#[derive(Debug, Default)]
pub struct Crossings {
    /// What the source chain asked for.
    pub requests: Vec<Crossing>,
    /// What the target chain paid, in the order read.
    pub releases: Vec<Release>,
    /// The rows that could not be read.
    pub errors: Vec<Error>,
    /// Whether one of those may have been a request.
    lost_requests: bool,
}

const ID: &str = "id|withdrawal_id|deposit_id|message_id|nonce";
const RECIPIENT: &str = "recipient|beneficiary|to";

impl Crossings {
    /// Adds a file with the columns `side` (`request` or `release`), `id`, `recipient` and
    /// `amount`, and optionally `hash`.
    pub fn read(&mut self, path: &Path) -> Result<(), Error> {
        let mut table = Table::open(path, &["side", ID, RECIPIENT, "amount"])
            .map_err(|error| error.in_file(path))?;
        while let Some(row) = table.next_row().transpose() {
            let mut may_be_request = true;
            let added = row.and_then(|row| {
                may_be_request = is_request(row)?;
                let (crossing, hash) = (crossing(row)?, row.text("hash|transaction_hash|tx_hash"));
                match may_be_request {
                    true => self.requests.push(crossing),
                    false => self.releases.push(Release { crossing, hash: hash.into() }),
                }
                Ok(())
            });
            self.lost_requests |= may_be_request && added.is_err();
            self.errors.extend(added.err().map(|error| error.in_file(path)));
        }
        Ok(())
    }

    /// Each release's outcome. The requests do not count as complete if one could not be read.
    pub fn reconcile(&self, requests_complete: bool) -> Vec<Outcome> {
        let releases: Vec<_> =
            self.releases.iter().map(|release| release.crossing.clone()).collect();
        reconcile(&self.requests, &releases, requests_complete && !self.lost_requests)
    }
}

fn is_request(row: Row<'_>) -> Result<bool, Error> {
    row.parse("side", "request or release", |side| match side.to_lowercase().as_str() {
        "request" | "deposit" => Some(true),
        "release" | "withdrawal" => Some(false),
        _ => None,
    })
}

fn crossing(row: Row<'_>) -> Result<Crossing, Error> {
    // The two chains may write one number in hex and in decimal, or one address padded and not.
    let name = |text: &str| match text.parse::<U256>() {
        _ if text.is_empty() => None,
        Ok(number) if number.bit_len() <= 64 => Some(number.to_string()),
        Ok(number) if number.bit_len() <= 160 => Some(format!("{number:#042x}")),
        Ok(number) => Some(format!("{number:#066x}")),
        Err(_) => Some(text.to_owned()),
    };
    let whole = |text: &str| text.parse().ok().filter(|_| !text.is_empty());
    Ok(Crossing {
        id: row.parse(ID, "an id", name)?,
        recipient: row.parse(RECIPIENT, "a recipient", name)?,
        amount: row.parse(
            "amount",
            "a whole number of the token's smallest unit, in full digits",
            whole,
        )?,
    })
}
