//! Wrapped coins. Multisigs and staking pools log the same `Deposit` and `Withdrawal` as WETH9,
//! so the event alone does not make a token.

use alloy_primitives::{Address, U256, address};

use crate::Frame;

const DEPOSIT: [u8; 4] = [0xd0, 0xe3, 0x0d, 0xb0];
const WITHDRAW: [u8; 4] = [0x2e, 0x1a, 0x7d, 0x4d];

/// Copies of WETH9, which also wrap what is sent to them without call data.
const KNOWN: [Address; 8] = [
    address!("c02aaa39b223fe8d0a0e5c4f27ead9083c756cc2"), // Ethereum
    address!("bb4cdb9cbd36b01bd1cbaebf2de08d9173bc095c"), // BSC
    address!("4200000000000000000000000000000000000006"), // OP stack
    address!("82af49447d8a07e3bd95bd0d56f35241523fbab1"), // Arbitrum
    address!("0d500b1d8e8ef31e21c99d1db9a6444d3adf1270"), // Polygon
    address!("b31f66aa3c1e785363f0875a1b74e27b85fd66c7"), // Avalanche
    address!("e91d153e0b41518a2ce8dd3d7944fa863463a97d"), // Gnosis
    address!("e5d7c2a44ffddf6b295a15c148167daaaf5cf34f"), // Linea
];

pub(super) fn is_known(token: Address) -> bool {
    KNOWN.contains(&token)
}

/// The mint or burn, as from, to and amount, if this frame is shaped like WETH9's `deposit` or
/// `withdraw`.
pub(super) fn call(frame: Frame<'_>) -> Option<(Address, Address, U256)> {
    // Behind a proxy, the caller and the value are the proxy's.
    let entry = if frame.kind().is_delegate() { frame.parent()? } else { frame };
    let account = entry.from()?;
    match frame.selector().map(|selector| selector.0) {
        Some(WITHDRAW) => {
            let amount = frame.arguments().uint(0)?;
            let pays = |child: Frame<'_>| child.to() == Some(account) && child.value() == amount;
            let paid = frame.children().next().is_some_and(pays) || is_known(frame.context()?);
            paid.then_some((account, Address::ZERO, amount))
        }
        selector
            if selector == Some(DEPOSIT) || (selector.is_none() && is_known(frame.context()?)) =>
        {
            (!entry.value().is_zero()).then_some((Address::ZERO, account, entry.value()))
        }
        _ => None,
    }
}
