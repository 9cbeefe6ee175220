//! Flows that calls show, for sources without logs.

use alloy_primitives::{Address, U256};

use super::{Allowance, Approval, Asset, Flows, Transfer, wrapped};
use crate::{CallKind, Frame};

const TRANSFER: [u8; 4] = [0xa9, 0x05, 0x9c, 0xbb];
const TRANSFER_FROM: [u8; 4] = [0x23, 0xb8, 0x72, 0xdd];
const SAFE_TRANSFER_721: [u8; 4] = [0x42, 0x84, 0x2e, 0x0e];
const SAFE_TRANSFER_721_DATA: [u8; 4] = [0xb8, 0x8d, 0x4f, 0xde];
const SAFE_TRANSFER_1155: [u8; 4] = [0xf2, 0x42, 0x43, 0x2a];
const APPROVE: [u8; 4] = [0x09, 0x5e, 0xa7, 0xb3];
const SET_APPROVAL_FOR_ALL: [u8; 4] = [0xa2, 0x2c, 0xb4, 0x65];
const BALANCE_OF: [u8; 4] = [0x70, 0xa0, 0x82, 0x31];
const ALLOWANCE: [u8; 4] = [0xdd, 0x62, 0xed, 0x3e];

/// Whether this is a token's commonest kind of read, which old contracts make with `CALL`.
pub(crate) fn is_token_read(frame: Frame<'_>) -> bool {
    matches!(frame.selector().map(|selector| selector.0), Some(BALANCE_OF | ALLOWANCE))
}

/// The token that a frame calls, unless it refused: USDT returns nothing, and some return false.
fn accepting_token(frame: Frame<'_>) -> Option<Address> {
    frame.to().filter(|_| frame.kind() == CallKind::Call && frame.output() != [0; 32])
}

/// The transfer that a frame asks a token for. ERC-721's `transferFrom` cannot be told from
/// ERC-20's.
pub(crate) fn called_transfer(frame: Frame<'_>) -> Option<Transfer> {
    let (token, words) = (accepting_token(frame)?, frame.arguments());
    let (asset, from, to, amount) = match frame.selector()?.0 {
        TRANSFER => (
            Asset::Erc20 { token },
            frame.from().unwrap_or_default(),
            words.address(0)?,
            words.uint(1)?,
        ),
        TRANSFER_FROM => {
            (Asset::Erc20 { token }, words.address(0)?, words.address(1)?, words.uint(2)?)
        }
        SAFE_TRANSFER_721 | SAFE_TRANSFER_721_DATA => (
            Asset::Erc721 { token, id: words.uint(2)? },
            words.address(0)?,
            words.address(1)?,
            U256::ONE,
        ),
        SAFE_TRANSFER_1155 => (
            Asset::Erc1155 { token, id: words.uint(2)? },
            words.address(0)?,
            words.address(1)?,
            words.uint(3)?,
        ),
        _ => return None,
    };
    Some(Transfer { asset, from, to, amount, frame: Some(frame.id()), log: None })
}

/// Adds what one call that was not reverted shows.
pub(super) fn add(flows: &mut Flows, frame: Frame<'_>) -> Option<()> {
    let token = accepting_token(frame)?;
    // A front contract that passes the call on as it is moves one asset, not two.
    if frame
        .parent()
        .is_some_and(|parent| parent.selector().is_some() && parent.input() == frame.input())
    {
        return None;
    }
    flows.transfers.extend(called_transfer(frame));
    if let Some((from, to, amount)) = wrapped::call(frame).filter(|_| wrapped::is_known(token)) {
        flows.push(Asset::Erc20 { token }, from, to, amount, Some(frame.id()), None);
    }
    let words = frame.arguments();
    let allowance = match frame.selector()?.0 {
        APPROVE => Allowance::Amount(words.uint(1)?),
        SET_APPROVAL_FOR_ALL => Allowance::All(!words.uint(1)?.is_zero()),
        _ => return None,
    };
    let (owner, spender) = (frame.from()?, words.address(0)?);
    flows.approvals.push(Approval { token, owner, spender, allowance, frame: Some(frame.id()) });
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_are_the_hashes_of_their_signatures() {
        for (selector, signature) in [
            (TRANSFER, "transfer(address,uint256)"),
            (TRANSFER_FROM, "transferFrom(address,address,uint256)"),
            (SAFE_TRANSFER_721, "safeTransferFrom(address,address,uint256)"),
            (SAFE_TRANSFER_721_DATA, "safeTransferFrom(address,address,uint256,bytes)"),
            (SAFE_TRANSFER_1155, "safeTransferFrom(address,address,uint256,uint256,bytes)"),
            (APPROVE, "approve(address,uint256)"),
            (SET_APPROVAL_FOR_ALL, "setApprovalForAll(address,bool)"),
            (BALANCE_OF, "balanceOf(address)"),
            (ALLOWANCE, "allowance(address,address)"),
        ] {
            assert_eq!(selector, alloy_primitives::keccak256(signature)[..4], "{signature}");
        }
    }
}
