use std::path::Path;

use alloy_primitives::{B256, keccak256};
use foldhash::HashMap;
use txguard_trace::{
    Error, TxInfo,
    files::{Row, Table},
};

/// What a row may be used for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Usage {
    /// Training and testing.
    #[default]
    Any,
    /// Training only: it is real, but cannot be told apart from the other incidents.
    Train,
    /// Training only, and only if the recipe asks: it is a reproduction, not a real transaction.
    Synthetic,
    /// Nothing.
    Ignore,
}

/// What is known of one transaction.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Label {
    /// Whether it is an attack.
    pub attack: bool,
    /// The kind of attack, in kebab case.
    pub category: Option<String>,
    /// The incident that it belongs to. An incident's rows stay on one side of every split.
    pub incident: Option<String>,
    /// The year of that incident.
    pub year: Option<u16>,
    /// What it may be used for.
    pub usage: Usage,
}

impl Label {
    /// The name of the rows that must stay together: its incident, or else its block.
    pub(crate) fn group(&self, tx: &TxInfo) -> String {
        let block = tx.block_number.map(|number| format!("{}:{number}", tx.chain_id.unwrap_or(1)));
        self.incident.clone().or(block).or_else(|| key(tx)).unwrap_or_default()
    }
}

/// Whether a group is in the fifth that is locked away. It follows from the name alone, so more
/// data never moves a group across.
pub(crate) fn is_locked(group: &str) -> bool {
    fifth(group) == 0
}

/// Whether a group is in the two fifths that pre-training never sees, the locked one among them.
pub(crate) fn is_held_out(group: &str) -> bool {
    fifth(group) < 2
}

fn fifth(group: &str) -> u32 {
    keccak256(group).first_chunk().map_or(0, |&bytes| u32::from_be_bytes(bytes) % 5)
}

pub(crate) fn key(tx: &TxInfo) -> Option<String> {
    tx.hash.map(|hash| hash.to_string()).or_else(|| tx.id.as_deref().map(normalise))
}

fn normalise(name: &str) -> String {
    name.parse::<B256>().map_or_else(|_| name.to_lowercase(), |hash| hash.to_string())
}

/// Labels by transaction hash, or by a record's `id`.
#[derive(Clone, Debug, Default)]
pub struct Labels(HashMap<String, Label>);

const KEY: &str = "hash|transaction_hash|tx_hash|id";

impl Labels {
    /// Reads a CSV file with the columns `hash` and `label`, and optionally `category`,
    /// `incident`, `date` and `use`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let read = || {
            let (mut table, mut labels) = (Table::open(&path, &[KEY, "label"])?, Self::default());
            while let Some(row) = table.next_row()? {
                let label = read_label(row)?;
                let agrees = |name: &String| {
                    labels.0.get(name).is_none_or(|earlier| earlier.attack == label.attack)
                };
                let name = row.parse(KEY, "a hash with one label", |name| {
                    Some(normalise(name)).filter(|name| !name.is_empty() && agrees(name))
                })?;
                labels.0.entry(name).or_insert(label);
            }
            Ok(labels)
        };
        read().map_err(|error: Error| error.in_file(path.as_ref()))
    }

    /// Labels a transaction, by its hash or id.
    pub fn insert(&mut self, name: &str, label: Label) {
        self.0.insert(normalise(name), label);
    }

    /// A transaction's label.
    pub fn get(&self, tx: &TxInfo) -> Option<&Label> {
        self.find(tx).map(|(_, label)| label)
    }

    /// A transaction's label, after the name that it is listed under.
    pub(crate) fn find(&self, tx: &TxInfo) -> Option<(&String, &Label)> {
        let by_id = || self.0.get_key_value(&normalise(tx.id.as_deref()?));
        self.0.get_key_value(&key(tx)?).or_else(by_id)
    }

    /// The names whose rows are not to be ignored.
    pub(crate) fn in_use(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|(_, label)| label.usage != Usage::Ignore).map(|(name, _)| name)
    }
}

fn read_label(row: Row<'_>) -> Result<Label, Error> {
    let text = |column| Some(row.text(column).into_owned()).filter(|text| !text.is_empty());
    let attack =
        row.parse("label", "attack or benign", |label| match label.to_lowercase().as_str() {
            "attack" | "malicious" | "1" | "1.0" | "true" => Some(true),
            "benign" | "normal" | "0" | "0.0" | "false" => Some(false),
            _ => None,
        })?;
    // Only the year is used, and it has four digits in every order of day and month.
    let year = row.optional("date", "a date with a year of four digits", |date| {
        date.split(|c: char| !c.is_ascii_digit()).find(|part| part.len() == 4)?.parse().ok()
    })?;
    let stated = row.optional("use", "any, train, synthetic or ignore", |usage| {
        match usage.to_lowercase().as_str() {
            "any" => Some(Usage::Any),
            "train" => Some(Usage::Train),
            "synthetic" => Some(Usage::Synthetic),
            "ignore" => Some(Usage::Ignore),
            _ => None,
        }
    })?;
    let incident = text("incident");
    // The reference corpus says it in other columns.
    let implied = match &*row.text("file") {
        "reproductions" => Usage::Synthetic,
        "scam-examples" => Usage::Ignore,
        _ if incident.as_ref().is_some_and(|name| name.contains("-unnamed_")) => Usage::Train,
        _ => Usage::Any,
    };
    let category = text("category").map(|name| name.to_lowercase().replace(['_', ' '], "-"));
    Ok(Label { attack, category, incident, year, usage: stated.unwrap_or(implied) })
}
