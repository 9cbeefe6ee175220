//! Tokens' symbols and decimals, and calls to them.

use alloy_primitives::{Address, U64};
use txguard_evm::{State, Transaction};
use txguard_trace::{
    Asset, B256, Change,
    abi::{Words, selector},
};

use crate::{AssetChange, review::Review};

const TOKEN_DETAILS: &str = "token-details";

/// An airdrop or a large batch must not cost a call for each token.
const MOST_DESCRIBED: usize = 20;

pub(super) fn call(
    from: Address,
    token: Address,
    function: &str,
    arguments: &[B256],
) -> Transaction {
    let input = [&selector(function)[..], &arguments.concat()].concat().into();
    Transaction {
        from,
        to: Some(token),
        input,
        gas: Some(U64::from(2_000_000)),
        ..Transaction::default()
    }
}

/// A token's symbol and decimals: the price table's, or else its own word.
pub(super) fn describe(
    review: &mut Review<'_>,
    state: &dyn State,
    asset: Asset,
) -> (Option<String>, Option<u8>) {
    if let Some(price) = review.env.prices.get(Some(review.env.chain_id), asset) {
        return (
            Some(price.symbol.clone()).filter(|_| price.chain == review.env.chain_id),
            Some(price.decimals),
        );
    }
    review.described += 1;
    let Some(token) = asset.token().filter(|_| review.described <= MOST_DESCRIBED) else {
        return review.lack(TOKEN_DETAILS, []).unwrap_or_default();
    };
    // The fee's recipient is the one account that is known without asking.
    let calls = ["symbol()", "decimals()"]
        .map(|function| call(review.env.header.miner, token, function, &[]));
    let traces =
        review.probe(TOKEN_DETAILS, &review.executor.clone(), state, &calls).unwrap_or_default();
    let output = |index: usize| {
        traces.get(index)?.root().filter(|root| !root.reverted()).map(|root| Words(root.output()))
    };
    (output(0).and_then(Words::label), output(1).and_then(|words| words.uint(0)?.try_into().ok()))
}

pub(super) fn change(review: &mut Review<'_>, state: &dyn State, change: Change) -> AssetChange {
    let (symbol, decimals) = describe(review, state, change.asset);
    AssetChange {
        change,
        symbol,
        decimals,
        listed: review.env.prices.get(Some(review.env.chain_id), change.asset).is_some(),
    }
}
