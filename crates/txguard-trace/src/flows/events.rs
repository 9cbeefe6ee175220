//! Flows that logs tell of.

use alloy_primitives::{Address, B256, U256, address, b256};

use super::{Allowance, Approval, Asset, Flows, wrapped};
use crate::{Frame, Log, LogId};

const TRANSFER: B256 = b256!("ddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef");
const APPROVAL: B256 = b256!("8c5be1e5ebec7d5bd14f71427d1e84f3dd0314c0f7b2291e5b200ac8c7c3b925");
const APPROVAL_FOR_ALL: B256 =
    b256!("17307eab39ab6107e8899845ad3d59bd9653f200f220920489ca2b5937696c31");
const TRANSFER_SINGLE: B256 =
    b256!("c3d58168c5ae7397731d063d5bbf3d657854427343f4c083240f7aacaa2d0f62");
const TRANSFER_BATCH: B256 =
    b256!("4a39dc06d4c0dbc64b70af90fd698a233a518aa5d07e595d983b8c0526c8f7fb");
const DEPOSIT: B256 = b256!("e1fffcc4923d04b559f4d29a8bfc6cda04eb5b0d3c460751c2402c5c5cc9109c");
const WITHDRAWAL: B256 = b256!("7fcf532c15f0a6db0bd6d0e038bea71d30d808c7d98cb3bf7268a95bf5081b65");
const ISSUE: B256 = b256!("cb8241adb0c3fdb35b70c24ce35c5eb0c17af7431c99f827d44a445ca624176a");
const REDEEM: B256 = b256!("702d5967f45f6513a38ffc42d6ba9bf230bd40e8f53b16363c7eb4fd2deb9a44");
const DESTROYED_BLACK_FUNDS: B256 =
    b256!("61e6e66b0d6339b2980aecc6ccc0039736791f0ccde9ed512e789a7fbdd698c6");

/// Mints and burns without `Transfer`.
const USDT: Address = address!("dac17f958d2ee523a2206206994597c13d831ec7");
/// Logs an id where an old ERC-20 token logs an amount.
const CRYPTO_KITTIES: Address = address!("06012c8cf97bead5deae237070f9587f8e7a266d");
/// Celo's coin is also a token, whose transfers show in no frame's value.
const CELO: Address = address!("471ece3750da237f93b8e339c536989b8978a438");
/// These log the native transfers that frames show too: `eth_simulateV1`, EIP-7708, zkSync Era.
const NATIVE_ECHOES: [Address; 3] = [
    Address::repeat_byte(0xee),
    address!("fffffffffffffffffffffffffffffffffffffffe"),
    address!("000000000000000000000000000000000000800a"),
];

/// The two addresses and the number of a `Transfer` or `Approval`, however many are indexed.
fn fields(log: Log<'_>) -> Option<(Address, Address, U256)> {
    let mut words = log.topics().iter().skip(1).chain(log.data().iter());
    let mut address = || words.next().map(|word| Address::from_word(word.into()));
    Some((address()?, address()?, U256::from_be_bytes(*words.next()?)))
}

pub(crate) fn transfer_parties(log: Log<'_>) -> Option<(Address, Address)> {
    fields(log).filter(|_| log.signature() == Some(TRANSFER)).map(|(from, to, _)| (from, to))
}

/// Adds what one log tells. A malformed log tells nothing.
pub(super) fn add(flows: &mut Flows, log: Log<'_>, emitter: Option<Frame<'_>>) -> Option<()> {
    let (token, topics, data) = (log.address(), log.topics(), log.data());
    let frame = emitter.map(Frame::id);
    let is_item = topics.len() == 4 || token == CRYPTO_KITTIES;
    let mut transfer =
        |asset, from, to, amount| flows.push(asset, from, to, amount, frame, Some(log.id()));
    match log.signature()? {
        TRANSFER => {
            let (from, to, number) = fields(log)?;
            if is_item {
                transfer(Asset::Erc721 { token, id: number }, from, to, U256::ONE);
            } else if token == CELO
                || (NATIVE_ECHOES.contains(&token) && !log.trace.coverage.values)
            {
                transfer(Asset::Native, from, to, number);
            } else if !NATIVE_ECHOES.contains(&token) {
                transfer(Asset::Erc20 { token }, from, to, number);
            }
        }
        TRANSFER_SINGLE => {
            transfer(
                Asset::Erc1155 { token, id: data.uint(0)? },
                topics.address(2)?,
                topics.address(3)?,
                data.uint(1)?,
            );
        }
        TRANSFER_BATCH => {
            let (from, to) = (topics.address(2)?, topics.address(3)?);
            for (id, amount) in data.array(0)?.iter().zip(data.array(1)?.iter()) {
                transfer(
                    Asset::Erc1155 { token, id: U256::from_be_bytes(*id) },
                    from,
                    to,
                    U256::from_be_bytes(*amount),
                );
            }
        }
        signature @ (DEPOSIT | WITHDRAWAL) if topics.len() == 2 && data.len() == 1 => {
            let (account, amount) = (topics.address(1)?, data.uint(0)?);
            let (from, to) = if signature == DEPOSIT {
                (Address::ZERO, account)
            } else {
                (account, Address::ZERO)
            };
            let wraps = wrapped::is_known(token)
                || emitter.is_some_and(|frame| wrapped::call(frame).is_some());
            if wraps && !has_twin(log, (from, to, amount)) {
                transfer(Asset::Erc20 { token }, from, to, amount);
            }
        }
        ISSUE if token == USDT => {
            transfer(Asset::Erc20 { token }, Address::ZERO, emitter?.from()?, data.uint(0)?)
        }
        REDEEM if token == USDT => {
            transfer(Asset::Erc20 { token }, emitter?.from()?, Address::ZERO, data.uint(0)?)
        }
        DESTROYED_BLACK_FUNDS if token == USDT => {
            transfer(Asset::Erc20 { token }, data.address(0)?, Address::ZERO, data.uint(1)?);
        }
        signature @ (APPROVAL | APPROVAL_FOR_ALL) => {
            let (owner, spender, number) = fields(log)?;
            let allowance = match signature {
                APPROVAL_FOR_ALL => Allowance::All(!number.is_zero()),
                _ if is_item => Allowance::Item(number),
                _ => Allowance::Amount(number),
            };
            flows.approvals.push(Approval { token, owner, spender, allowance, frame });
        }
        _ => {}
    }
    Some(())
}

/// Whether a neighbouring log tells the same as a `Transfer`, as some wrapped coins' do.
fn has_twin(log: Log<'_>, transfer: (Address, Address, U256)) -> bool {
    let neighbours = [log.id.0.wrapping_sub(1), log.id.0 + 1].map(|id| log.trace.log(LogId(id)));
    neighbours.into_iter().flatten().any(|other| {
        other.address() == log.address()
            && other.signature() == Some(TRANSFER)
            && fields(other) == Some(transfer)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn topics_are_the_hashes_of_their_signatures() {
        for (topic, signature) in [
            (TRANSFER, "Transfer(address,address,uint256)"),
            (APPROVAL, "Approval(address,address,uint256)"),
            (APPROVAL_FOR_ALL, "ApprovalForAll(address,address,bool)"),
            (TRANSFER_SINGLE, "TransferSingle(address,address,address,uint256,uint256)"),
            (TRANSFER_BATCH, "TransferBatch(address,address,address,uint256[],uint256[])"),
            (DEPOSIT, "Deposit(address,uint256)"),
            (WITHDRAWAL, "Withdrawal(address,uint256)"),
            (ISSUE, "Issue(uint256)"),
            (REDEEM, "Redeem(uint256)"),
            (DESTROYED_BLACK_FUNDS, "DestroyedBlackFunds(address,uint256)"),
        ] {
            assert_eq!(topic, alloy_primitives::keccak256(signature), "{signature}");
        }
    }
}
