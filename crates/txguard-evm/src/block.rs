//! Blocks and transactions as JSON-RPC gives them, with only what execution needs and nothing
//! required that some chain or wallet leaves out.

use alloy_eip2930::AccessList;
use alloy_eip7702::SignedAuthorization;
use alloy_primitives::{Address, B256, Bloom, Bytes, U64, U128, U256};
use revm::context::{TxEnv, either::Either};
use serde::Deserialize;

/// A block's header.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[allow(missing_docs)]
pub struct Header {
    pub number: U64,
    pub hash: Option<B256>,
    pub parent_hash: Option<B256>,
    pub timestamp: U64,
    pub miner: Address,
    pub gas_limit: Option<U64>,
    pub gas_used: Option<U64>,
    pub logs_bloom: Option<Bloom>,
    pub difficulty: U256,
    pub mix_hash: Option<B256>,
    pub base_fee_per_gas: Option<U64>,
    pub withdrawals_root: Option<B256>,
    pub excess_blob_gas: Option<U64>,
    pub parent_beacon_block_root: Option<B256>,
    pub requests_hash: Option<B256>,
}

impl Header {
    /// A likely header for the block after this one, to simulate in.
    pub fn next(&self) -> Self {
        let (number, timestamp) =
            (self.number.saturating_add(U64::ONE), self.timestamp.saturating_add(U64::from(12)));
        Self {
            number,
            timestamp,
            hash: None,
            parent_hash: self.hash,
            gas_used: None,
            logs_bloom: None,
            ..self.clone()
        }
    }
}

/// A block with its whole transactions.
#[derive(Clone, Debug, Default, Deserialize)]
#[allow(missing_docs)]
pub struct Block {
    #[serde(flatten)]
    pub header: Header,
    #[serde(default)]
    pub transactions: Vec<Transaction>,
}

/// A transaction, mined or not. Its signature is not needed: `from` is believed.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[allow(missing_docs)]
pub struct Transaction {
    pub hash: Option<B256>,
    pub block_hash: Option<B256>,
    pub transaction_index: Option<U64>,
    pub from: Address,
    pub to: Option<Address>,
    pub value: U256,
    #[serde(alias = "data")]
    pub input: Bytes,
    /// zkSync's can pass 64 bits.
    pub nonce: Option<U256>,
    pub gas: Option<U64>,
    pub gas_price: Option<U128>,
    pub max_fee_per_gas: Option<U128>,
    pub max_priority_fee_per_gas: Option<U128>,
    pub max_fee_per_blob_gas: Option<U128>,
    pub access_list: Option<AccessList>,
    pub blob_versioned_hashes: Option<Vec<B256>>,
    pub authorization_list: Option<Vec<SignedAuthorization>>,
}

impl Transaction {
    /// The transaction as revm takes it, with `gas` if it names no limit.
    pub fn to_env(&self, gas: u64) -> TxEnv {
        let mut env = TxEnv {
            caller: self.from,
            kind: self.to.into(),
            value: self.value,
            data: self.input.clone(),
            nonce: self.nonce.unwrap_or_default().saturating_to(),
            chain_id: None,
            gas_limit: self.gas.map_or(gas, |gas| gas.to()),
            gas_price: self.max_fee_per_gas.or(self.gas_price).unwrap_or_default().to(),
            gas_priority_fee: self
                .max_fee_per_gas
                .map(|_| self.max_priority_fee_per_gas.unwrap_or_default().to()),
            max_fee_per_blob_gas: self.max_fee_per_blob_gas.unwrap_or_default().to(),
            access_list: self.access_list.clone().unwrap_or_default(),
            blob_hashes: self.blob_versioned_hashes.clone().unwrap_or_default(),
            authorization_list: self
                .authorization_list
                .iter()
                .flatten()
                .cloned()
                .map(Either::Left)
                .collect(),
            tx_type: 0,
        };
        env.tx_type = match () {
            _ if !env.authorization_list.is_empty() => 4,
            _ if !env.blob_hashes.is_empty() => 3,
            _ if env.gas_priority_fee.is_some() => 2,
            _ => u8::from(!env.access_list.is_empty()),
        };
        env
    }
}
