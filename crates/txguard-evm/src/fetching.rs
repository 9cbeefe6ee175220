//! Needs as JSON-RPC calls, for whoever owns the network.

use alloy_primitives::{B256, U64, U256};
use serde::{Deserialize, de::Error as _};
use serde_json::{Error, Value, json};

use crate::{Account, Need, Prestate};

impl Need {
    /// The methods and parameters that read it from the state after block `at`.
    pub fn calls(self, at: u64) -> Vec<(&'static str, Value)> {
        let at = U64::from(at);
        match self {
            Self::Account(address) => ["eth_getBalance", "eth_getTransactionCount", "eth_getCode"]
                .map(|method| (method, json!([address, at])))
                .into(),
            Self::Storage(address, slot) => {
                vec![("eth_getStorageAt", json!([address, B256::from(slot), at]))]
            }
            Self::BlockHash(number) => {
                vec![("eth_getBlockByNumber", json!([U64::from(number), false]))]
            }
        }
    }
}

impl Prestate {
    /// Adds the results of a need's [`calls`](Need::calls).
    pub fn absorb(&mut self, need: Need, results: &[Value]) -> Result<(), Error> {
        match (need, results) {
            (Need::Account(address), [balance, nonce, code]) => {
                let account = Account::new(
                    U256::deserialize(balance)?,
                    U64::deserialize(nonce)?.to(),
                    Deserialize::deserialize(code)?,
                );
                // These calls do not tell an empty account from none.
                self.insert_account(address, Account(account.0.filter(|info| !info.is_empty())));
            }
            (Need::Storage(address, slot), [value]) => {
                self.insert_storage(address, slot, U256::deserialize(value)?)
            }
            (Need::BlockHash(number), [block]) => {
                self.insert_block_hash(number, B256::deserialize(&block["hash"])?)
            }
            _ => return Err(Error::custom("a result is missing")),
        }
        Ok(())
    }
}
