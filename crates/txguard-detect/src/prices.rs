use std::sync::LazyLock;

use foldhash::HashMap;
use serde::Deserialize;
use txguard_trace::{Address, Asset};

/// What a coin or an ERC-20 token is worth.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// The chain's id.
    pub chain: u64,
    /// The token, or none for the chain's coin.
    pub token: Option<Address>,
    /// Its name in messages.
    pub symbol: String,
    /// The digits after the point in its amounts.
    pub decimals: u8,
    /// Dollars for a whole one.
    pub usd: f64,
}

impl Price {
    /// Dollars for an amount in the smallest unit.
    pub fn value(&self, amount: f64) -> f64 {
        amount * self.usd / 10_f64.powi(self.decimals.into())
    }
}

/// Rough prices, so that amounts compare across tokens and chains.
///
/// A trace that does not name its chain gets a token's price on any chain. The coin of a chain
/// that is not listed counts as ether.
///
/// ```
/// use txguard_detect::{Price, Prices};
/// use txguard_trace::Asset;
///
/// let mut prices = Prices::builtin().clone();
/// prices.set(Price { chain: 1, token: None, symbol: "ETH".into(), decimals: 18, usd: 5000.0 });
/// assert_eq!(prices.describe(Some(1), Asset::Native, 2e18), "2 ETH");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Prices {
    /// By token, or `None` for coins; then by chain.
    listed: HashMap<Option<Address>, Vec<Price>>,
}

static BUILTIN: LazyLock<Prices> = LazyLock::new(|| {
    let mut prices = Prices::default();
    table().flatten().for_each(|price| prices.set(price));
    prices
});

fn table() -> impl Iterator<Item = Option<Price>> {
    include_str!("prices.txt").lines().filter(|line| !line.starts_with('#')).map(|line| {
        let [chain, token, symbol, decimals, usd] =
            line.split(' ').collect::<Vec<_>>().try_into().ok()?;
        let token = if token == "-" { None } else { Some(token.parse().ok()?) };
        Some(Price {
            chain: chain.parse().ok()?,
            token,
            symbol: symbol.into(),
            decimals: decimals.parse().ok()?,
            usd: usd.parse().ok()?,
        })
    })
}

impl Prices {
    /// The coins, wrapped coins and main stablecoins of a dozen chains.
    pub fn builtin() -> &'static Self {
        &BUILTIN
    }

    /// Adds a price, or replaces the one for its chain and token.
    pub fn set(&mut self, price: Price) {
        let chains = self.listed.entry(price.token).or_default();
        match chains.iter_mut().find(|known| known.chain == price.chain) {
            Some(known) => *known = price,
            None => chains.push(price),
        }
    }

    /// An asset's price, if it is listed.
    pub fn get(&self, chain: Option<u64>, asset: Asset) -> Option<&Price> {
        let chains = self.listed.get(&asset.token()).filter(|_| asset.is_fungible())?;
        let any = || chains.first().filter(|_| chain.is_none() || asset == Asset::Native);
        chains.iter().find(|price| Some(price.chain) == chain).or_else(any)
    }

    /// Whether this token has a price on any chain.
    pub fn lists(&self, token: Address) -> bool {
        self.listed.contains_key(&Some(token))
    }

    /// An amount in words, to four digits: "1.5 WETH", or for a token that is not listed its
    /// smallest units.
    pub fn describe(&self, chain: Option<u64>, asset: Asset, amount: f64) -> String {
        let number = |value: f64| match format!("{value:.3e}").parse::<f64>() {
            Ok(rounded) if (1e-4..1e9).contains(&rounded.abs()) || rounded == 0.0 => {
                rounded.to_string()
            }
            _ => format!("{value:.3e}"),
        };
        match self.get(chain, asset) {
            Some(price) => {
                // An unlisted chain's coin is priced as ether, but is not ether.
                let symbol = if chain.is_none_or(|chain| chain == price.chain) {
                    &price.symbol
                } else {
                    "coins"
                };
                format!("{} {symbol}", number(amount / 10_f64.powi(price.decimals.into())))
            }
            None => match asset {
                Asset::Native => format!("{} wei", number(amount)),
                Asset::Erc20 { token } => format!("{} of {:#}", number(amount), token.0),
                Asset::Erc721 { token, .. } | Asset::Erc1155 { token, .. } => {
                    format!("{} NFT of {:#}", number(amount), token.0)
                }
            },
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_row_of_the_table_is_read() {
        assert!(super::table().all(|price| price.is_some()));
    }
}
