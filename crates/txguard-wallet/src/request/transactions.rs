//! The requests that carry calls.

use alloy_consensus::{TxEnvelope, transaction::SignerRecoverable};
use alloy_eips::{Decodable2718, eip7702::SignedAuthorization};
use alloy_primitives::{Address, Bytes, U64, U256};
use serde::Deserialize;
use serde_json::{Map, Value};
use txguard_evm::Transaction;

use super::Intent;
use crate::Error;

/// Each call costs a simulation and its side checks.
const MOST_CALLS: usize = 100;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Authorisation {
    chain_id: U256,
    #[serde(alias = "contractAddress")]
    address: Address,
}

pub(super) fn authorisation(Authorisation { chain_id, address }: Authorisation) -> Intent {
    Intent { delegations: vec![(chain_id, address)], ..Intent::default() }
}

/// A transaction's fields, with each under one name. Wallets disagree on which of two wins.
fn fields(mut fields: Map<String, Value>) -> Result<Transaction, Error> {
    fields
        .retain(|key, value| !value.is_null() && !(key == "to" && (value == "" || value == "0x")));
    for (other, name) in [("data", "input"), ("gasLimit", "gas")] {
        if let Some(value) = fields.remove(other)
            && *fields.entry(name).or_insert(value.clone()) != value
        {
            return Err(Error::Malformed("`data` and `input`, or `gas` and `gasLimit`, differ"));
        }
    }
    // Without 0x, some wallets read a quantity as hex and others as decimal.
    if fields
        .get("value")
        .and_then(Value::as_str)
        .is_some_and(|value| !value.starts_with("0x") && value.len() > 1)
    {
        return Err(Error::Malformed("`value` is not hex with 0x"));
    }
    Ok(Transaction::deserialize(Value::Object(fields))?)
}

pub(super) fn unsigned(mut request: Map<String, Value>) -> Result<Intent, Error> {
    let subject =
        Address::deserialize(request.get("from").ok_or(Error::Malformed("`from` is missing"))?)?;
    let chain_id = Option::deserialize(request.get("chainId").unwrap_or(&Value::Null))?;
    // The wallet is to sign the authorisations that have no signature. The others may be anyone's.
    let (mut delegations, mut signed) = (Vec::new(), Vec::new());
    for item in
        Option::<Vec<Value>>::deserialize(request.remove("authorizationList").unwrap_or_default())?
            .unwrap_or_default()
    {
        let Authorisation { chain_id, address } = Authorisation::deserialize(&item)?;
        let complete = item
            .get("r")
            .is_some_and(|r| !r.is_null())
            .then(|| SignedAuthorization::deserialize(&item))
            .transpose()?;
        delegations.extend(
            complete
                .as_ref()
                .is_none_or(|signed| {
                    signed.recover_authority().is_ok_and(|authority| authority == subject)
                })
                .then_some((chain_id, address)),
        );
        signed.extend(complete);
    }
    let call = Transaction { authorization_list: Some(signed), ..fields(request)? };
    Ok(Intent { subject, chain_id, calls: vec![call], delegations, ..Intent::default() })
}

pub(super) fn raw(bytes: &[u8]) -> Result<Intent, Error> {
    let signed = TxEnvelope::decode_2718_exact(bytes)
        .map_err(|_| Error::Malformed("it is not a signed transaction"))?;
    let mut request = Map::deserialize(serde_json::to_value(&signed)?)?;
    let sender =
        signed.recover_signer().map_err(|_| Error::Malformed("its signature is invalid"))?;
    request.insert("from".into(), sender.to_string().into());
    Ok(Intent { hash: Some(*signed.tx_hash()), ..unsigned(request)? })
}

/// EIP-5792.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Batch {
    from: Address,
    chain_id: Option<U256>,
    calls: Vec<Map<String, Value>>,
}

pub(super) fn batch(Batch { from, chain_id, calls }: Batch) -> Result<Intent, Error> {
    if calls.len() > MOST_CALLS {
        return Err(Error::Malformed("a batch is past the limit of 100 calls"));
    }
    // A call has only these fields. Any other must not be able to change the simulation.
    let call = |call| {
        fields(call).map(|Transaction { to, value, input, .. }| Transaction {
            from,
            to,
            value,
            input,
            ..Transaction::default()
        })
    };
    Ok(Intent {
        subject: from,
        chain_id,
        calls: calls.into_iter().map(call).collect::<Result<_, _>>()?,
        ..Intent::default()
    })
}

/// ERC-4337, versions 0.6 to 0.8.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct UserOperation {
    pub(super) sender: Address,
    pub(super) call_data: Bytes,
    pub(super) call_gas_limit: Option<U64>,
    pub(super) init_code: Option<Bytes>,
    pub(super) factory: Option<Bytes>,
    pub(super) factory_data: Option<Bytes>,
    pub(super) eip7702_auth: Option<Authorisation>,
}

/// The entry point's calls for an operation, without the validation, which needs the signature.
pub(super) fn user_operation(operation: UserOperation, entry_point: Address) -> Intent {
    let UserOperation {
        sender,
        call_data,
        call_gas_limit,
        init_code,
        factory,
        factory_data,
        eip7702_auth,
    } = operation;
    let call = |to, input| Transaction {
        from: entry_point,
        to: Some(to),
        input,
        ..Transaction::default()
    };
    let init_code =
        [init_code, factory, factory_data].into_iter().flatten().collect::<Vec<_>>().concat();
    // 0x7702 stands for an account that is delegated, not made.
    let creation = init_code.split_first_chunk().filter(|_| !init_code.starts_with(&[0x77, 0x02]));
    let creation =
        creation.map(|(factory, data)| call(Address::from(factory), data.to_vec().into()));
    // As a transaction, the call also pays for itself and its data.
    let overhead = U64::from(21_000 + 40 * call_data.len());
    let gas = call_gas_limit.filter(|gas| !gas.is_zero()).map(|gas| gas.saturating_add(overhead));
    let needs_code = !call_data.is_empty();
    let calls =
        creation.into_iter().chain([Transaction { gas, ..call(sender, call_data) }]).collect();
    Intent {
        subject: sender,
        calls,
        needs_code,
        ..eip7702_auth.map(authorisation).unwrap_or_default()
    }
}
