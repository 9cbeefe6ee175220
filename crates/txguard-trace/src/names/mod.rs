//! The names of functions, events and tokens.

use std::sync::LazyLock;

use alloy_primitives::{Address, B256, Selector, keccak256};
use foldhash::HashMap;
use serde_json::Value;

use crate::abi::{find_signature, selector};

/// What a well-known function is for. Anyone can give a function any name, so this is a hint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Purpose {
    /// Moves a token.
    Transfer,
    /// Sets an allowance.
    Approve,
    /// Grants or spends an allowance on the owner's signature.
    Permit,
    /// Reads a balance or an allowance.
    Balance,
    /// Reads a price, or something that one is computed from.
    Price,
    /// Reads anything else.
    Read,
    /// Trades with one pool.
    PoolSwap,
    /// Trades through a router or an aggregator.
    Route,
    /// Puts assets into a vault, a pool or a wrapper.
    Deposit,
    /// Takes them out.
    Withdraw,
    /// Hands over what a contract keeps for one owner, and can pay no other: a concentrated
    /// liquidity position, or a deposit address's funds.
    Release,
    /// Collects rewards.
    Claim,
    /// Mints or burns a token.
    Supply,
    /// Borrows against collateral.
    Borrow,
    /// Repays such a loan.
    Repay,
    /// Liquidates one.
    Liquidate,
    /// Lends for the length of a call.
    FlashLoan,
    /// How a pool or a lender hands control back to its caller.
    Callback,
    /// How a token tells a holder of a transfer.
    Hook,
    /// Squares a pool's books with its balances.
    Sync,
    /// Initialises a contract, or changes its owner or code.
    Control,
    /// Executes for a multisig or a smart account.
    Relay,
    /// Fills signed orders.
    Settle,
    /// None of these.
    Other,
}

impl Purpose {
    /// The purpose of a function in the built-in table.
    pub fn of(selector: Selector) -> Option<Self> {
        FUNCTIONS.get(&selector).map(|&(_, purpose)| purpose)
    }
}

static FUNCTIONS: LazyLock<HashMap<Selector, (&str, Purpose)>> = LazyLock::new(|| {
    let mut purpose = Purpose::Other;
    let entry = |line: &'static str| match line.strip_prefix('[') {
        Some(heading) => {
            purpose = serde_json::from_value(heading.trim_end_matches(']').into())
                .unwrap_or(Purpose::Other);
            None
        }
        None => Some((selector(line), (line, purpose))),
    };
    entries(include_str!("functions.txt")).filter_map(entry).collect()
});

static EVENTS: LazyLock<HashMap<B256, &str>> = LazyLock::new(|| {
    entries(include_str!("events.txt")).map(|line| (keccak256(line), line)).collect()
});

fn entries(table: &str) -> impl Iterator<Item = &str> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Signatures by their hashes: a small built-in table, and whatever the user adds.
///
/// ```
/// use txguard_trace::{Names, Selector};
///
/// let mut names = Names::default();
/// names.add("0x82661dc4\tsplitDAO(uint256,address)\n");
/// assert_eq!(names.function(Selector::new([0xd0, 0xe3, 0x0d, 0xb0])), Some("deposit()"));
/// assert_eq!(names.function(Selector::new([0x82, 0x66, 0x1d, 0xc4])), Some("splitDAO(uint256,address)"));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Names {
    added: HashMap<B256, Box<str>>,
    selectors: HashMap<Selector, B256>,
    tokens: HashMap<Address, Box<str>>,
}

impl Names {
    /// Adds the signatures in `text`, and returns how many it held. It takes a JSON ABI, a
    /// compiler's artifact with an `abi`, a reply of 4byte's API, or a list of signatures or
    /// declarations, in JSON or one to a line. Hashes in a list are not trusted, but computed again.
    pub fn add(&mut self, text: &str) -> usize {
        let signatures: Vec<String> =
            match serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')) {
                Ok(json) => {
                    let list = json.get("abi").or(json.get("results")).unwrap_or(&json);
                    list.as_array().into_iter().flatten().filter_map(json_signature).collect()
                }
                Err(_) => text.lines().filter_map(find_signature).collect(),
            };
        for signature in &signatures {
            let hash = keccak256(signature);
            self.selectors.entry(selector(signature)).or_insert(hash);
            self.added.insert(hash, signature.as_str().into());
        }
        signatures.len()
    }

    /// A function's signature. Selectors collide, so the built-in table comes first.
    pub fn function(&self, selector: Selector) -> Option<&str> {
        FUNCTIONS
            .get(&selector)
            .map(|&(name, _)| name)
            .or_else(|| self.event(*self.selectors.get(&selector)?))
    }

    /// Names a token. The token chose this text: escape it.
    pub fn add_token(&mut self, token: Address, name: &str) {
        self.tokens.insert(token, name.into());
    }

    /// A token's name. None is built in.
    pub fn token(&self, token: Address) -> Option<&str> {
        self.tokens.get(&token).map(|name| &**name).filter(|name| !name.is_empty())
    }

    /// An event's signature.
    pub fn event(&self, topic: B256) -> Option<&str> {
        EVENTS.get(&topic).copied().or_else(|| self.added.get(&topic).map(|name| &**name))
    }
}

fn json_signature(item: &Value) -> Option<String> {
    if let Some(text) = item.as_str().or(item["text_signature"].as_str()) {
        return find_signature(text);
    }
    // serde_json has limited the depth.
    fn tuple(fields: &Value) -> Option<String> {
        let types = fields.as_array()?.iter().map(|field| {
            let name = field["type"].as_str()?;
            name.strip_prefix("tuple")
                .map_or(Some(name.into()), |suffix| Some(tuple(&field["components"])? + suffix))
        });
        Some(format!("({})", types.collect::<Option<Vec<_>>>()?.join(",")))
    }
    Some(format!("{}{}", item["name"].as_str()?, tuple(&item["inputs"])?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_heading_is_a_purpose_and_no_function_has_two() {
        let (headings, functions): (Vec<_>, Vec<_>) =
            entries(include_str!("functions.txt")).partition(|line| line.starts_with('['));
        let purposes: foldhash::HashSet<_> =
            FUNCTIONS.values().map(|(_, purpose)| purpose).collect();
        assert_eq!((headings.len(), functions.len()), (purposes.len(), FUNCTIONS.len()));
    }

    #[test]
    fn every_form_of_list_gives_canonical_signatures() {
        let abi = r#"{"abi": [{"name": "f", "inputs": [
            {"type": "tuple[]", "components": [{"type": "uint8"}, {"type": "bytes"}]}
        ]}]}"#;
        for (text, signature) in [
            (abi, "f((uint8,bytes)[])"),
            ("function f(tuple(uint8 a, bytes b)[] memory c)", "f((uint8,bytes)[])"),
            ("function f(address payable to) external returns (bool)", "f(address)"),
            ("event F(address indexed to, uint amount);", "F(address,uint256)"),
            ("name,signature,comment\nf,f(address),starts it (once)", "f(address)"),
            ("starts it (once),\"f(address,bool)\"", "f(address,bool)"),
            (r#"{"results": [{"text_signature": "f()"}]}"#, "f()"),
            (r#"["function f(bytes calldata data)"]"#, "f(bytes)"),
        ] {
            let mut names = Names::default();
            assert_eq!(names.add(text), 1, "{text}");
            assert_eq!(names.function(selector(signature)), Some(signature), "{text}");
        }
    }
}
