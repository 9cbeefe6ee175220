//! The table of bridges' events.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde::Deserialize;
use txguard_trace::{Address, B256, Log, U256};

use crate::Error;

/// Which end of a crossing a transaction is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Assets or a message leave this chain.
    Deposit,
    /// They arrive on it.
    Withdrawal,
}

/// What an event promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A deposit, which a lock or a burn must back.
    Lock,
    /// A deposit that may carry only a message.
    Send,
    /// A withdrawal.
    Release,
}

/// One event of a bridge.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Event {
    /// The bridge's name, for messages.
    pub bridge: String,
    /// What the event promises.
    pub kind: Kind,
    /// Its Solidity declaration. Parameters called `token` and `amount` are compared with what
    /// was locked: `Sent(address indexed token, address to, uint256 amount)`.
    pub declaration: String,
    /// The bridge's own contracts. If any is listed, the event is suspicious from anyone else.
    #[serde(default)]
    pub emitters: Vec<Address>,
}

/// Where in a log a parameter is.
#[derive(Clone, Copy, Debug)]
enum Place {
    Topic(usize),
    Data(usize),
}

#[derive(Clone, Debug)]
pub(super) struct Known {
    pub(super) event: Event,
    token: Option<Place>,
    amount: Option<Place>,
    topics: usize,
}

pub(super) type Table = HashMap<B256, Known>;

pub(super) static BUILTIN: LazyLock<Table> = LazyLock::new(|| builtin().flatten().collect());

fn builtin() -> impl Iterator<Item = Option<(B256, Known)>> {
    let mut bridge = "";
    include_str!("events.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .filter_map(move |line| {
            if line.starts_with('[') {
                bridge = line.trim_matches(['[', ']']);
                return None;
            }
            Some(line.split_once(' ').and_then(|(kind, declaration)| {
                let kind = serde_json::from_value(kind.into()).ok()?;
                Known::new(Event {
                    bridge: bridge.into(),
                    kind,
                    declaration: declaration.into(),
                    emitters: Vec::new(),
                })
                .ok()
            }))
        })
}

impl Known {
    pub(super) fn new(event: Event) -> Result<(B256, Self), Error> {
        let refuse = |problem| Error::BridgeEvent { event: event.declaration.clone(), problem };
        let abi = alloy_json_abi::Event::parse(event.declaration.trim().trim_end_matches(';'));
        let abi = abi.map_err(|_| refuse("it is not a Solidity event's declaration"))?;
        let place = |name: &str| {
            let Some(index) =
                abi.inputs.iter().position(|input| input.name.trim_matches('_') == name)
            else {
                return Ok(None);
            };
            let indexed = abi.inputs[index].indexed;
            let before: Vec<_> =
                abi.inputs[..index].iter().filter(|input| input.indexed == indexed).collect();
            if !indexed
                && before.iter().any(|input| {
                    input.ty == "tuple" || (input.ty.ends_with(']') && !input.ty.ends_with("[]"))
                })
            {
                return Err(refuse(
                    "`token` and `amount` cannot follow a struct or an array of fixed length",
                ));
            }
            Ok(Some(if indexed {
                Place::Topic(1 + before.len())
            } else {
                Place::Data(before.len())
            }))
        };
        let (token, amount) = (place("token")?, place("amount")?);
        Ok((abi.selector(), Self { token, amount, topics: abi.num_topics(), event }))
    }

    /// The token and amount that a log claims. A fork that indexes other parameters claims neither.
    pub(super) fn claim(&self, log: Log<'_>) -> (Option<Address>, Option<U256>) {
        let word =
            |place: Option<Place>| match place.filter(|_| log.topics().len() == self.topics)? {
                Place::Topic(index) => log.topics().uint(index),
                Place::Data(index) => log.data().uint(index),
            };
        (word(self.token).map(|word| Address::from_word(word.into())), word(self.amount))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_row_of_the_table_is_read_once() {
        assert_eq!(super::builtin().count(), super::BUILTIN.len());
    }
}
