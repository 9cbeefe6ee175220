//! What a request asks the signer to agree to, whichever method it came by.

mod transactions;
mod typed;

use alloy_primitives::{Address, B256, Bytes, U256};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use txguard_evm::Transaction;
use txguard_trace::{Allowance, Asset};

use crate::Error;

/// An EIP-1193 request, as the wallet received it.
#[derive(Clone, Debug, Deserialize)]
#[allow(missing_docs)]
pub struct Request {
    pub method: String,
    #[serde(default)]
    pub params: Value,
}

/// Everything that a signature would authorise.
#[derive(Debug, Default)]
pub(crate) struct Intent {
    /// The account whose assets are at stake: the signer's, or its Safe or smart account.
    pub(crate) subject: Address,
    pub(crate) hash: Option<B256>,
    pub(crate) chain_id: Option<U256>,
    /// To be run in order.
    pub(crate) calls: Vec<Transaction>,
    /// The subject runs this account's code as its own for the calls, as a Safe's delegate call does.
    pub(crate) borrows_code: Option<Address>,
    /// The last call is for the subject's own code to carry out, as a user operation is.
    pub(crate) needs_code: bool,
    /// EIP-7702 authorisations: the chain, or 0 for all, and the delegate.
    pub(crate) delegations: Vec<(U256, Address)>,
    /// Allowances granted by signature: the token, the spender and how much.
    pub(crate) permits: Vec<(Address, Address, Allowance)>,
    pub(crate) orders: Vec<Order>,
    /// A bare hash is signed, which could be that of anything.
    pub(crate) blind: bool,
    /// A part of the typed data has this type, which is not known.
    pub(crate) unknown: Option<String>,
}

/// What an order's maker gives, and the least that comes back to them.
#[derive(Debug)]
pub(crate) struct Order {
    pub(crate) gives: Vec<(Asset, U256)>,
    pub(crate) gets: Vec<(Asset, U256)>,
}

impl Request {
    fn param<T: DeserializeOwned>(&self, index: usize) -> Result<T, Error> {
        // Some dapps pass a lone object without its list.
        let lone = Some(&self.params).filter(|params| index == 0 && params.is_object());
        Ok(T::deserialize(
            self.params.get(index).or(lone).ok_or(Error::Malformed("a parameter is missing"))?,
        )?)
    }

    pub(crate) fn intent(&self) -> Result<Intent, Error> {
        match self.method.as_str() {
            "eth_sendTransaction" | "eth_signTransaction" => transactions::unsigned(self.param(0)?),
            "eth_sendRawTransaction" => transactions::raw(&self.param::<Bytes>(0)?),
            "wallet_sendCalls" => transactions::batch(self.param(0)?),
            "eth_sendUserOperation" => {
                Ok(transactions::user_operation(self.param(0)?, self.param(1)?))
            }
            "wallet_signAuthorization" | "eth_signAuthorization" => {
                Ok(transactions::authorisation(self.param(0)?))
            }
            "eth_signTypedData" | "eth_signTypedData_v3" | "eth_signTypedData_v4" => {
                // Wallets take the data and the account in either order.
                let first = self.param::<Address>(0).is_ok();
                let data = match self.param(usize::from(first))? {
                    Value::String(text) => serde_json::from_str(&text)?,
                    data => data,
                };
                if data.is_array() {
                    return Err(Error::OldTypedData);
                }
                typed::read(self.param(usize::from(!first))?, &data)
            }
            "eth_sign" => Ok(Intent { subject: self.param(0)?, blind: true, ..Intent::default() }),
            "personal_sign" => {
                // Wallets take the message and the account in either order.
                let hashes = [self.param::<String>(0)?, self.param(1)?]
                    .into_iter()
                    .filter_map(|text| text.parse::<B256>().ok());
                let is_text = |bytes: &[u8]| {
                    str::from_utf8(bytes).is_ok_and(|text| {
                        !text.contains(|c: char| c.is_control() && !c.is_whitespace())
                    })
                };
                Ok(Intent {
                    blind: hashes.into_iter().any(|hash| !is_text(&hash.0)),
                    ..Intent::default()
                })
            }
            _ => Err(Error::Method(self.method.clone())),
        }
    }
}
