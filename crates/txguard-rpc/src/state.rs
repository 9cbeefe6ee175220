//! State from plain `eth_*` calls, fetched as execution finds that it needs it.

use alloy_primitives::{B256, Bytes, U64, U256};
use futures_util::future::try_join5;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use txguard_evm::{Account, Header, Need, Prestate};

use crate::{Error, Node, client::parse};

/// A contract can make each read depend on the last. Real blocks need a few dozen rounds.
const MOST_ROUNDS: usize = 500;

impl Node {
    /// Runs `execute` until the state after block `at` lacks nothing that it needs.
    pub(crate) async fn with_state<T>(
        &self,
        mut state: Prestate,
        at: u64,
        execute: impl Fn(&Prestate) -> Result<T, txguard_evm::Error>,
    ) -> Result<T, Error> {
        for _ in 0..MOST_ROUNDS {
            match execute(&state) {
                Err(txguard_evm::Error::Missing(needs)) => {
                    self.fetch(&mut state, U64::from(at), needs).await?
                }
                done => return Ok(done?),
            }
        }
        Ok(execute(&state)?)
    }

    async fn fetch(&self, state: &mut Prestate, at: U64, needs: Vec<Need>) -> Result<(), Error> {
        let (mut accounts, mut slots, mut blocks) = (Vec::new(), Vec::new(), Vec::new());
        for need in needs {
            match need {
                Need::Account(address) => accounts.push(address),
                Need::Storage(address, slot) => slots.push((address, slot)),
                Need::BlockHash(number) => blocks.push(number),
            }
        }
        let of_accounts = || accounts.iter().map(|address| json!([address, at])).collect();
        let (balances, nonces, codes, values, headers) = try_join5(
            self.all::<U256>("eth_getBalance", of_accounts()),
            self.all::<U64>("eth_getTransactionCount", of_accounts()),
            self.all::<Bytes>("eth_getCode", of_accounts()),
            self.all::<U256>(
                "eth_getStorageAt",
                slots
                    .iter()
                    .map(|&(address, slot)| json!([address, B256::from(slot), at]))
                    .collect(),
            ),
            self.all::<Header>(
                "eth_getBlockByNumber",
                blocks.iter().map(|&number| json!([U64::from(number), false])).collect(),
            ),
        )
        .await?;
        for (((address, balance), nonce), code) in
            accounts.into_iter().zip(balances).zip(nonces).zip(codes)
        {
            let exists = !(balance.is_zero() && nonce.is_zero() && code.is_empty());
            state.insert_account(
                address,
                if exists { Account::new(balance, nonce.to(), code) } else { Account::default() },
            );
        }
        slots
            .into_iter()
            .zip(values)
            .for_each(|((address, slot), value)| state.insert_storage(address, slot, value));
        for (number, header) in blocks.into_iter().zip(headers) {
            state.insert_block_hash(
                number,
                header.hash.ok_or(Error::reply("eth_getBlockByNumber", "it has no hash"))?,
            );
        }
        Ok(())
    }

    async fn all<T: DeserializeOwned>(
        &self,
        method: &'static str,
        calls: Vec<Value>,
    ) -> Result<Vec<T>, Error> {
        self.0
            .client
            .batch(method, calls)
            .await
            .into_iter()
            .map(|reply| parse(method, &reply?))
            .collect()
    }
}
