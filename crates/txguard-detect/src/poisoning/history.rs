use foldhash::HashMap;
use serde::Deserialize;
use txguard_trace::{Address, Asset, U256};

use super::{is_dust, looks_like};
use crate::Prices;

/// One transfer in an account's history.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Entry {
    /// Who sent the transaction. A token can log any `from`, but nobody can forge this.
    pub sender: Address,
    /// The payer, as logged.
    pub from: Address,
    /// The payee.
    pub to: Address,
    /// The token, or none for the chain's coin.
    pub token: Option<Address>,
    /// In the smallest unit.
    pub amount: U256,
}

/// Whom an account really deals with, and which entries of its history are poison.
///
/// Of two addresses that look alike, the first that it really dealt with is the real one. So a
/// look-alike does not become trusted by sending money, nor by having been paid once by mistake.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// Each real counterparty, under keys of which a look-alike shares at least one.
    counterparties: HashMap<(bool, [u8; 2]), Vec<Address>>,
    poisoned: Vec<bool>,
}

/// Seven matching digits put four at one end or the other.
fn keys(address: Address) -> [(bool, [u8; 2]); 2] {
    [(false, [address[0], address[1]]), (true, [address[18], address[19]])]
}

impl History {
    /// Sorts out `account`'s entries, oldest first.
    pub fn new(account: Address, entries: &[Entry], chain: Option<u64>, prices: &Prices) -> Self {
        let other = |entry: &Entry| if entry.from == account { entry.to } else { entry.from };
        let dust = |entry: &Entry| {
            let asset = entry.token.map_or(Asset::Native, |token| Asset::Erc20 { token });
            if entry.amount.is_zero() {
                Some(true)
            } else {
                is_dust(prices, chain, asset, entry.amount.into())
            }
        };
        let mut history = Self::default();
        // What the account signed comes first: a poisoner can send real money, but cannot do that.
        let signed =
            entries.iter().filter(|entry| entry.sender == account && !entry.amount.is_zero());
        for address in
            signed.chain(entries.iter().filter(|entry| dust(entry) == Some(false))).map(other)
        {
            if !history.knows(address) && history.imitated_by(address).is_none() {
                keys(address)
                    .into_iter()
                    .for_each(|key| history.counterparties.entry(key).or_default().push(address));
            }
        }
        let forged = |entry: &Entry| {
            entry.from == account && dust(entry) != Some(false) && !history.knows(entry.to)
        };
        let poison = |entry: &Entry| {
            entry.sender != account
                && (entry.amount.is_zero()
                    || forged(entry)
                    || history.imitated_by(other(entry)).is_some())
        };
        history.poisoned = entries.iter().map(poison).collect();
        history
    }

    /// For each entry, whether a wallet should hide it. What the account signed is never hidden.
    pub fn poisoned(&self) -> &[bool] {
        &self.poisoned
    }

    /// Whether this is a real counterparty.
    pub fn knows(&self, address: Address) -> bool {
        self.near(address).any(|known| known == address)
    }

    /// The real counterparty that `address` imitates.
    pub fn imitated_by(&self, address: Address) -> Option<Address> {
        self.near(address).find(|&known| looks_like(address, known))
    }

    fn near(&self, address: Address) -> impl Iterator<Item = Address> {
        keys(address).into_iter().filter_map(|key| self.counterparties.get(&key)).flatten().copied()
    }
}
