//! EIP-712. Everything is read from the values as they are hashed, so a field that the types leave
//! out, and that would not be signed, cannot mislead.

use alloy_dyn_abi::{DynSolValue, TypedData};
use alloy_primitives::{Address, Bytes, U64, U256};
use serde::Deserialize;
use serde_json::Value;
use txguard_evm::Transaction;
use txguard_trace::{Allowance, Asset};

use super::{
    Intent, Order,
    transactions::{UserOperation, user_operation},
};
use crate::Error;

const PERMIT: &str =
    "Permit(address owner,address spender,uint256 value,uint256 nonce,uint256 deadline)";
const DAI_PERMIT: &str =
    "Permit(address holder,address spender,uint256 nonce,uint256 expiry,bool allowed)";
const PERMIT2_DETAILS: &str =
    "PermitDetails(address token,uint160 amount,uint48 expiration,uint48 nonce)";
const PERMIT2_TOKENS: &str = "TokenPermissions(address token,uint256 amount)";
const SEAPORT: &str = "OrderComponents(address offerer,address zone,OfferItem[] offer,ConsiderationItem[] consideration,";
const SAFE: &str = "SafeTx(address to,uint256 value,bytes data,uint8 operation,uint256 safeTxGas,";
const USER_OPERATION: &str = "PackedUserOperation(address sender,uint256 nonce,bytes initCode,\
    bytes callData,bytes32 accountGasLimits,";

pub(super) fn read(signer: Address, json: &Value) -> Result<Intent, Error> {
    let data = TypedData::deserialize(json)?;
    // alloy hashes the domain's fields that are present; most wallets hash those that are declared.
    let declared = data
        .resolver
        .encode_type("EIP712Domain")
        .ok()
        .filter(|_| json["types"].get("EIP712Domain").is_some());
    if declared.is_some_and(|declared| declared != data.domain.encode_type()) {
        return Err(Error::Malformed("the domain's fields are not those that its type declares"));
    }
    let (hash, schema, message) =
        (data.eip712_signing_hash()?, data.encode_type()?, data.coerce()?);
    let intent = interpret(signer, &data, &schema, Fields(&message))
        .ok_or_else(|| Error::Schema(data.primary_type.clone()))?;
    Ok(Intent { hash: Some(hash), chain_id: data.domain.chain_id, ..intent })
}

fn interpret(
    signer: Address,
    data: &TypedData,
    schema: &str,
    message: Fields<'_>,
) -> Option<Intent> {
    let (mut intent, contract) =
        (Intent { subject: signer, ..Intent::default() }, data.domain.verifying_contract?);
    let permits = |list: Fields<'_>| -> Option<Vec<_>> {
        let permit = |item: Fields<'_>| {
            Some((
                item.address("token")?,
                message.address("spender")?,
                Allowance::Amount(item.uint("amount")?),
            ))
        };
        list.structs().into_iter().map(permit).collect()
    };
    match data.primary_type.as_str() {
        _ if schema == PERMIT => intent.permits.push((
            contract,
            message.address("spender")?,
            Allowance::Amount(message.uint("value")?),
        )),
        _ if schema == DAI_PERMIT => {
            let amount = if message.get("allowed")?.0.as_bool()? { U256::MAX } else { U256::ZERO };
            intent.permits.push((contract, message.address("spender")?, Allowance::Amount(amount)));
        }
        "PermitSingle" | "PermitBatch" if schema.contains(PERMIT2_DETAILS) => {
            intent.permits = permits(message.get("details")?)?
        }
        "PermitTransferFrom"
        | "PermitBatchTransferFrom"
        | "PermitWitnessTransferFrom"
        | "PermitBatchWitnessTransferFrom"
            if schema.contains(PERMIT2_TOKENS) =>
        {
            intent.permits = permits(message.get("permitted")?)?;
            intent.unknown =
                data.primary_type.contains("Witness").then(|| data.primary_type.clone());
        }
        "OrderComponents" | "BulkOrder" if schema.contains(SEAPORT) => {
            intent.orders = message
                .get("tree")
                .unwrap_or(message)
                .structs()
                .into_iter()
                .map(order)
                .collect::<Option<_>>()?;
        }
        _ if schema.starts_with(SAFE) => return safe_transaction(contract, message),
        _ if schema.starts_with(USER_OPERATION) => {
            let gas = message
                .get("accountGasLimits")?
                .0
                .as_word()?
                .last_chunk()
                .map(|low| U64::saturating_from(u128::from_be_bytes(*low)));
            let (sender, call_data, init_code) =
                (message.address("sender")?, message.bytes("callData")?, message.bytes("initCode"));
            let (factory, factory_data, eip7702_auth) = Default::default();
            return Some(user_operation(
                UserOperation {
                    sender,
                    call_data,
                    call_gas_limit: gas,
                    init_code,
                    factory,
                    factory_data,
                    eip7702_auth,
                },
                contract,
            ));
        }
        _ => return None,
    }
    Some(intent)
}

fn order(order: Fields<'_>) -> Option<Order> {
    let item = |item: Fields<'_>, pick: fn(U256, U256) -> U256| {
        let (token, id) = (item.address("token")?, item.uint("identifierOrCriteria")?);
        let asset = match item.uint("itemType")?.saturating_to::<u8>() {
            0 => Asset::Native,
            1 => Asset::Erc20 { token },
            2 | 4 => Asset::Erc721 { token, id },
            _ => Asset::Erc1155 { token, id },
        };
        Some((asset, pick(item.uint("startAmount")?, item.uint("endAmount")?)))
    };
    // An auction can be filled at its worst moment.
    let gives = order.get("offer")?.structs().into_iter().map(|offered| item(offered, U256::max));
    let to_maker = order
        .get("consideration")?
        .structs()
        .into_iter()
        .filter(|wanted| wanted.address("recipient") == order.address("offerer"));
    Some(Order {
        gives: gives.collect::<Option<_>>()?,
        gets: to_maker.map(|wanted| item(wanted, U256::min)).collect::<Option<_>>()?,
    })
}

/// The call as the Safe would make it, once it has its signatures.
fn safe_transaction(safe: Address, message: Fields<'_>) -> Option<Intent> {
    let (to, input, delegates) =
        (message.address("to")?, message.bytes("data")?, !message.uint("operation")?.is_zero());
    let call = match delegates {
        true => Transaction { from: safe, to: Some(safe), input, ..Transaction::default() },
        false => Transaction {
            from: safe,
            to: Some(to),
            input,
            value: message.uint("value")?,
            ..Transaction::default()
        },
    };
    // A refund is a payment of the signer's choosing, to anyone, in any token.
    let unknown = (!message.uint("gasPrice")?.is_zero()).then(|| "SafeTx with a gas refund".into());
    Some(Intent {
        subject: safe,
        calls: vec![call],
        borrows_code: delegates.then_some(to),
        unknown,
        ..Intent::default()
    })
}

#[derive(Clone, Copy)]
struct Fields<'v>(&'v DynSolValue);

impl Fields<'_> {
    fn get(self, name: &str) -> Option<Self> {
        let (_, names, values) = self.0.as_custom_struct()?;
        values.get(names.iter().position(|known| known == name)?).map(Self)
    }

    fn address(self, name: &str) -> Option<Address> {
        self.get(name)?.0.as_address()
    }

    fn uint(self, name: &str) -> Option<U256> {
        Some(self.get(name)?.0.as_uint()?.0)
    }

    fn bytes(self, name: &str) -> Option<Bytes> {
        self.get(name)?.0.as_bytes().map(Bytes::copy_from_slice)
    }

    /// Itself, or the structs in it if it is an array of any depth. serde_json has bounded that.
    fn structs(self) -> Vec<Self> {
        match self.0 {
            DynSolValue::Array(items) | DynSolValue::FixedArray(items) => {
                items.iter().flat_map(|item| Self(item).structs()).collect()
            }
            _ => vec![self],
        }
    }
}
