//! Orders, which anyone can fill later on the terms that are signed.

use txguard_detect::Finding;
use txguard_trace::{Address, Asset, Change, Net, U256};

use super::outflow::{KIND, is_trifle, list};
use crate::{
    Error,
    request::Order,
    review::{Level, Review},
};

/// The shares of what is given, below which a return is too little. Prices are only rough.
const TOO_LITTLE: [(f64, Level); 2] = [(0.1, Level::Malicious), (1.0 / 3.0, Level::Suspicious)];

/// What filling the order does to its maker.
pub(super) fn changes(
    Order { gives, gets }: &Order,
    account: Address,
) -> impl Iterator<Item = Change> {
    let change = move |&(asset, amount): &(Asset, U256), sign: Net| Change {
        account,
        asset,
        amount: sign * Net::from_raw(amount.to()),
    };
    let given = gives.iter().map(move |item| change(item, Net::MINUS_ONE));
    given.chain(gets.iter().map(move |item| change(item, Net::ONE)))
}

pub(super) fn check(review: &mut Review<'_>, Order { gives, gets }: &Order) {
    let [gives, gets] = [gives, gets].map(|items| -> Vec<_> {
        let sizes = items.iter().map(|&(asset, amount)| (asset, f64::from(amount)));
        sizes.filter(|&(asset, amount)| !is_trifle(review, asset, amount)).collect()
    });
    if gives.is_empty() {
        return;
    }
    let [given, returned] = [&gives, &gets].map(|items| list(review, items.iter().copied()));
    if gets.is_empty() {
        let message = format!("the order gives {given} and asks for nothing");
        return review.report(Level::Malicious, Finding::new(KIND, message));
    }

    let env = review.env;
    let worth = |&(asset, amount): &(Asset, f64)| {
        env.prices.get(Some(env.chain_id), asset).map(|price| price.value(amount))
    };
    if gives.iter().chain(&gets).any(|item| worth(item).is_none()) {
        review.lack::<()>("price", []);
    }
    let least_given: f64 = gives.iter().filter_map(worth).sum();
    let Some(all_returned) = gets.iter().map(worth).sum::<Option<f64>>() else {
        // A bid for an NFT is what orders are for. Anyone can make a token to pay with.
        let payment =
            gets.iter().filter(|item| worth(item).is_none()).find_map(|item| match item.0 {
                Asset::Erc20 { token } => Some(token),
                _ => None,
            });
        return payment.into_iter().for_each(|token| review.doubt(Error::Unpriced(token)));
    };
    if let Some(&(_, level)) =
        TOO_LITTLE.iter().find(|(share, _)| all_returned < share * least_given)
    {
        review.report(
            level,
            Finding::new(KIND, format!("the order gives {given} for only {returned}")),
        );
    }
}
