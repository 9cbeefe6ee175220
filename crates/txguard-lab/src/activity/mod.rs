//! How much DApps are used: the tables of sections 3.1 to 3.3 of the BLSTM-ATT paper.
//!
//! ```
//! use txguard_lab::activity::{Activity, By, Dapps, Use};
//! use txguard_trace::Trace;
//!
//! let dapps = Dapps::from_csv("name,chain,category,addresses
//! Dice,Ethereum,Gambling,0x00000000000000000000000000000000000000d1")?;
//! let trace = Trace::from_json(r#"{"chainId": 1, "trace": {"type": "CALL", "value": "0x5",
//!     "from": "0x00000000000000000000000000000000000000aa",
//!     "to": "0x00000000000000000000000000000000000000d1"}}"#)?;
//!
//! let mut activity = Activity::new(&dapps);
//! activity.add(Use::of(&trace, &dapps, &txguard_detect::Scanner::default()));
//! assert_eq!(activity.rows(By::Category)[0].wei.to::<u64>(), 5);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chart;
mod dapps;
mod tables;

use std::collections::BTreeMap;

use alloy_primitives::{Address, B256, U256};
use foldhash::HashSet;
use txguard_detect::{Scanner, Verdict};
use txguard_trace::{CallKind, Trace};

pub use self::dapps::{Chain, Dapp, Dapps};

/// What a transaction adds to the tables. Working it out is the costly part, and any thread can.
#[derive(Clone, Debug)]
pub struct Use {
    chain: Option<u64>,
    hash: Option<B256>,
    /// `None` unless it was sent to a listed contract.
    call: Option<Call>,
}

#[derive(Clone, Copy, Debug)]
struct Call {
    dapp: usize,
    sender: Option<Address>,
    wei: U256,
    verdict: Verdict,
}

impl Use {
    /// A transaction counts for the DApp whose contract it is sent to, and only then is it scanned.
    pub fn of(trace: &Trace, dapps: &Dapps, scanner: &Scanner) -> Self {
        let (tx, root) = (trace.tx(), trace.root());
        let call = || {
            let root = root.filter(|root| root.kind() == CallKind::Call)?;
            Some(Call {
                dapp: dapps.owner(tx.chain_id?, root.to()?)?,
                sender: tx.sender.or(root.from()),
                wei: if trace.reverted() { U256::ZERO } else { root.value() },
                verdict: scanner.scan(trace).verdict,
            })
        };
        Self { chain: tx.chain_id.filter(|_| root.is_some()), hash: tx.hash, call: call() }
    }
}

/// The tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum By {
    /// The paper's table 1.
    Chain,
    /// Its tables 2 and 3, for each chain, since each has its own coin.
    Category,
    /// The same for each DApp.
    Dapp,
}

/// A line of a table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// The chain's name.
    pub chain: String,
    /// Empty in the table by chain.
    pub category: String,
    /// Empty but in the table by DApp.
    pub dapp: String,
    /// How many are listed, used or not.
    pub dapps: usize,
    /// Their addresses.
    pub contracts: usize,
    /// Those sent to them, the failed ones too.
    pub transactions: u64,
    /// The distinct senders of those.
    pub users: usize,
    /// The native coin that those which succeeded were sent with.
    pub wei: U256,
    /// Those that the scanner calls suspicious or malicious.
    pub flagged: u64,
    /// Those that it could not judge.
    pub unchecked: u64,
}

#[derive(Clone, Debug, Default)]
struct Tally {
    verdicts: [u64; Verdict::ALL.len()],
    users: HashSet<Address>,
    wei: U256,
}

/// Counts of the use of some DApps. `Display` gives the tables for a terminal.
#[derive(Clone, Debug)]
pub struct Activity<'d> {
    dapps: &'d Dapps,
    tallies: Vec<Tally>,
    counted: HashSet<(Option<u64>, B256)>,
    /// How many transactions were added.
    pub transactions: u64,
    /// How many of them name no chain or hold no call, so that they cannot be placed.
    pub unplaced: u64,
    /// How many were sent to a DApp and had been counted already.
    pub repeated: u64,
}

impl<'d> Activity<'d> {
    /// With nothing counted yet.
    pub fn new(dapps: &'d Dapps) -> Self {
        let tallies = vec![Tally::default(); dapps.all().len()];
        Self {
            dapps,
            tallies,
            counted: HashSet::default(),
            transactions: 0,
            unplaced: 0,
            repeated: 0,
        }
    }

    /// Counts a transaction, whose [`Use`] must be of the same DApps.
    pub fn add(&mut self, Use { chain, hash, call }: Use) {
        self.transactions += 1;
        self.unplaced += u64::from(chain.is_none());
        let Some((call, tally)) =
            call.and_then(|call| Some((call, self.tallies.get_mut(call.dapp)?)))
        else {
            return;
        };
        if hash.is_some_and(|hash| !self.counted.insert((chain, hash))) {
            self.repeated += 1;
            return;
        }
        tally.verdicts[call.verdict as usize] += 1;
        tally.users.extend(call.sender);
        tally.wei = tally.wei.saturating_add(call.wei);
    }

    /// A table, with the most transactions first.
    pub fn rows(&self, by: By) -> Vec<Row> {
        let mut groups = BTreeMap::<_, (Row, HashSet<&Address>)>::new();
        for (dapp, tally) in self.dapps.all().iter().zip(&self.tallies) {
            let category = if by == By::Chain { "" } else { &dapp.category };
            let name = if by == By::Dapp { &dapp.name } else { "" };
            let (row, users) = groups.entry((&dapp.chain.name, category, name)).or_default();
            row.dapps += 1;
            row.contracts += dapp.contracts;
            row.transactions += tally.verdicts.iter().sum::<u64>();
            row.flagged += tally.verdicts[Verdict::Suspicious as usize..].iter().sum::<u64>();
            row.unchecked += tally.verdicts[Verdict::Unchecked as usize];
            row.wei = row.wei.saturating_add(tally.wei);
            users.extend(&tally.users);
        }
        let mut rows: Vec<_> = groups
            .into_iter()
            .map(|((chain, category, dapp), (row, users))| Row {
                chain: chain.clone(),
                category: category.into(),
                dapp: dapp.into(),
                users: users.len(),
                ..row
            })
            .collect();
        rows.sort_by_key(|row| std::cmp::Reverse((row.transactions, row.dapps)));
        rows
    }
}
