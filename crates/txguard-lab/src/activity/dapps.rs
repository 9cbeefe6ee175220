//! The user's list of DApps.

use std::path::Path;

use alloy_primitives::Address;
use foldhash::HashMap;
use txguard_trace::{
    Error,
    files::{Row, Table},
};

const NAME: &str = "name|dapp|dapp_name";
const CHAIN: &str = "chain|chain_id|chainid|platform|network";
const ADDRESSES: &str = "addresses|contract_addresses|contracts|address|contract_address|contract";
const COLUMNS: [&str; 4] = [NAME, CHAIN, "category", ADDRESSES];

/// Each chain's id, its name, and other names for it.
const CHAINS: [(u64, &str); 16] = [
    (1, "Ethereum|eth|mainnet|ethereum mainnet"),
    (10, "Optimism|op|op mainnet"),
    (56, "BSC|bnb|bnb chain|bnb smart chain|binance smart chain"),
    (60, "GoChain"),
    (99, "POA"),
    (100, "Gnosis|xdai"),
    (137, "Polygon|matic"),
    (250, "Fantom"),
    (324, "zkSync|zksync era"),
    (1285, "Moonriver"),
    (8217, "Kaia|klaytn"),
    (8453, "Base"),
    (42161, "Arbitrum|arbitrum one"),
    (43114, "Avalanche"),
    (59144, "Linea"),
    (534352, "Scroll"),
];

/// Where a DApp runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chain {
    /// `None` for a platform that is not known to be an EVM chain. Its DApps are listed, but no
    /// transaction can count for them.
    pub id: Option<u64>,
    /// One spelling for each chain.
    pub name: String,
}

impl Chain {
    fn new(text: &str) -> Self {
        let id = match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None => text.strip_suffix(".0").unwrap_or(text).parse().ok(),
        };
        let is_meant = |(known, names): &&(u64, &str)| {
            id == Some(*known) || names.split('|').any(|name| name.eq_ignore_ascii_case(text))
        };
        match CHAINS.iter().find(is_meant) {
            Some(&(id, names)) => Self { id: Some(id), name: names.split('|').take(1).collect() },
            None => Self { id, name: id.map_or_else(|| text.into(), |id| id.to_string()) },
        }
    }
}

/// An application on one chain.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dapp {
    /// As first written.
    pub name: String,
    /// Its chain.
    pub chain: Chain,
    /// As first written.
    pub category: String,
    /// How many addresses it has.
    pub contracts: usize,
}

/// DApps, from a CSV with the columns `name`, `chain`, `category` and `addresses`.
///
/// A cell may hold several addresses, and a DApp may have several rows. Letter case never matters.
#[derive(Debug, Default)]
pub struct Dapps {
    all: Vec<Dapp>,
    by_name: HashMap<(String, String), usize>,
    by_address: HashMap<(String, String), usize>,
    by_contract: HashMap<(u64, Address), usize>,
    spellings: HashMap<String, String>,
    /// The rows that were left out, and why.
    pub errors: Vec<Error>,
}

impl Dapps {
    /// Reads a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let mut dapps =
            Table::open(path, &COLUMNS).map(Self::read).map_err(|error| error.in_file(path))?;
        dapps.errors = dapps.errors.into_iter().map(|error| error.in_file(path)).collect();
        Ok(dapps)
    }

    /// Reads text.
    pub fn from_csv(text: &str) -> Result<Self, Error> {
        Table::new(text.into(), &COLUMNS).map(Self::read)
    }

    /// In the order of the file.
    pub fn all(&self) -> &[Dapp] {
        &self.all
    }

    pub(super) fn owner(&self, chain: u64, contract: Address) -> Option<usize> {
        self.by_contract.get(&(chain, contract)).copied()
    }

    fn read(mut table: Table) -> Self {
        let mut dapps = Self::default();
        while let Some(row) = table.next_row().transpose() {
            let added = row.and_then(|row| dapps.add(row));
            dapps.errors.extend(added.err());
        }
        dapps
    }

    /// The first spelling of a cell's text, so that `DeFi` and `defi` are one.
    fn spelling(&mut self, row: Row<'_>, column: &'static str) -> Result<String, Error> {
        let text = row.parse(column, "a word or more", |text| {
            Some(text.split_whitespace().collect::<Vec<_>>().join(" "))
                .filter(|text| !text.is_empty())
        })?;
        Ok(self
            .spellings
            .entry(format!("{column} {}", text.to_lowercase()))
            .or_insert(text)
            .clone())
    }

    fn add(&mut self, row: Row<'_>) -> Result<(), Error> {
        let (name, chain) = (self.spelling(row, NAME)?, Chain::new(&self.spelling(row, CHAIN)?));
        let category = self.spelling(row, "category")?;
        let index = self
            .by_name
            .get(&(chain.name.clone(), name.clone()))
            .copied()
            .unwrap_or(self.all.len());
        row.parse("category", "the category of this DApp's earlier rows", |_| {
            self.all.get(index).is_none_or(|dapp| dapp.category == category).then_some(())
        })?;

        let cell = row.text(ADDRESSES).to_lowercase();
        let parts = cell
            .split(|c: char| c.is_whitespace() || ",;|[]\"'".contains(c))
            .filter(|part| !part.is_empty());
        let mut contracts = Vec::new();
        for part in parts {
            let error = |expected| Error::Cell {
                line: row.line(),
                column: "addresses",
                value: part.chars().take(80).collect(),
                expected,
            };
            let contract = chain.id.map(|id| part.parse().map(|address: Address| (id, address)));
            let contract =
                contract.transpose().map_err(|_| error("an address of 40 hexadecimal digits"))?;
            let key = (
                chain.name.clone(),
                contract.map_or_else(|| part.into(), |(_, address)| address.to_string()),
            );
            if self.by_address.get(&key).is_some_and(|&owner| owner != index) {
                return Err(error("an address that no other DApp has"));
            }
            contracts.push((key, contract));
        }

        if index == self.all.len() {
            self.by_name.insert((chain.name.clone(), name.clone()), index);
            self.all.push(Dapp { name, chain, category, contracts: 0 });
        }
        for (key, contract) in contracts {
            self.all[index].contracts += usize::from(self.by_address.insert(key, index).is_none());
            self.by_contract.extend(contract.map(|contract| (contract, index)));
        }
        Ok(())
    }
}
