//! Address poisoning: planting an address in someone's history that looks like one they pay, in
//! the hope that they copy it.

mod history;

use foldhash::{HashMap, HashSet};
use txguard_trace::{Address, Asset, Transfer};

pub use self::history::{Entry, History};
use crate::{Assessment, Context, Detector, Finding, Prices};

/// The kind of every finding about poisoning.
pub const KIND: &str = "address-poisoning";

/// Dollars, below which a transfer is only there to be seen.
const DUST: f64 = 0.1;

/// Whether two different addresses share seven hex digits or more at their ends, which is all
/// that a wallet shows. For two random ones the chance is 1 in 35 million.
///
/// Many addresses are mined for their zeros, so long runs of those count as three digits in all.
///
/// ```
/// use txguard_detect::poisoning::looks_like;
///
/// let real = "0xa7b4222222222222222222222222222222220570".parse()?;
/// assert!(looks_like("0xa7bf111111111111111111111111111111110570".parse()?, real));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn looks_like(a: Address, b: Address) -> bool {
    let digit = |address: Address, index: usize| address[index / 2] >> (4 * (1 - index % 2)) & 0xf;
    // The digits that match from one end, and the long run of zeros among them.
    let matched = |index: fn(usize) -> usize| {
        let same = (0..40).map(index).take_while(|&index| digit(a, index) == digit(b, index));
        let zeros = same.clone().take_while(|&index| digit(a, index) == 0).count();
        (same.count(), if zeros >= 4 { zeros } else { 0 })
    };
    let ((leading, first_zeros), (trailing, last_zeros)) =
        (matched(|index| index), matched(|index| 39 - index));
    let zeros = first_zeros + last_zeros;
    a != b && leading + trailing - zeros + zeros.min(3) >= 7
}

/// Whether an amount is worth too little to be a payment. Only a listed price can tell.
fn is_dust(prices: &Prices, chain: Option<u64>, asset: Asset, amount: f64) -> Option<bool> {
    prices.get(chain, asset).map(|price| price.value(amount) < DUST)
}

/// The `poisoning` detector. It finds transactions that do nothing but write into other people's
/// histories: transfers of nothing from them, of a counterfeit token in their names, or of dust
/// from many addresses. One transfer of dust can only be told from a payment with a [`History`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Poisoning;

impl Detector for Poisoning {
    fn name(&self) -> &str {
        "poisoning"
    }

    fn inspect(&self, context: &Context<'_>) -> Assessment {
        let (trace, transfers) = (context.trace(), context.flows().transfers());
        let dust = |transfer: &Transfer| {
            is_dust(context.prices(), trace.tx().chain_id, transfer.asset, transfer.amount.into())
        };
        let by_others = |transfer: &&Transfer| {
            transfer.from != Address::ZERO && Some(transfer.from) != trace.tx().sender
        };
        // Anything of value that moves makes it business.
        if !transfers.iter().any(|transfer| by_others(&transfer))
            || transfers
                .iter()
                .any(|transfer| dust(transfer) == Some(false) || !transfer.asset.is_fungible())
        {
            return Assessment::default();
        }

        let acting: HashSet<_> = trace
            .frames()
            .filter_map(|frame| frame.from())
            .chain(trace.logs().map(|log| log.address()))
            .collect();
        let absent = |transfer: &&Transfer| {
            by_others(transfer)
                && !acting.contains(&transfer.from)
                && transfer.to != Address::ZERO
                && transfer.from != transfer.to
        };
        let forged: Vec<_> = transfers.iter().filter(absent).collect();
        let empty: Vec<_> = forged
            .iter()
            .copied()
            .filter(|transfer| transfer.amount.is_zero())
            .filter(|transfer| {
                !acting.contains(&transfer.to) || Some(transfer.to) == trace.tx().sender
            })
            .collect();
        let counterfeit: Vec<_> = forged
            .iter()
            .copied()
            .filter(|transfer| !transfer.amount.is_zero() && dust(transfer).is_none())
            .collect();
        let dusted: Vec<_> = transfers
            .iter()
            .filter(by_others)
            .filter(|transfer| !transfer.amount.is_zero() && dust(transfer) == Some(true))
            .collect();

        // A sweep has one payee and a payout one payer. Poison pairs each victim with a look-alike.
        let pairs = |transfers: &[&Transfer]| {
            let distinct = |end: fn(&Transfer) -> Address| {
                transfers.iter().map(|transfer| end(transfer)).collect::<HashSet<_>>().len()
            };
            distinct(|transfer| transfer.from).min(distinct(|transfer| transfer.to))
        };
        // In a trade, whoever pays one asset is paid another.
        let paid: HashMap<_, _> = transfers
            .iter()
            .filter(|transfer| !transfer.amount.is_zero())
            .map(|transfer| (transfer.to, transfer.asset))
            .collect();
        let trades = |transfers: &[&Transfer]| {
            2 * transfers
                .iter()
                .filter(|transfer| {
                    paid.get(&transfer.from).is_some_and(|asset| *asset != transfer.asset)
                })
                .count()
                >= transfers.len()
        };
        let only_forgery = 2 * forged.len() >= transfers.len();
        let kinds = [
            (
                &empty,
                only_forgery && !empty.is_empty(),
                "nothing from accounts that did not ask for it",
            ),
            (
                &counterfeit,
                only_forgery && pairs(&counterfeit) > 1 && !trades(&counterfeit),
                "an unlisted token in the names of accounts that take no part",
            ),
            (
                &dusted,
                pairs(&dusted) > 2
                    && transfers
                        .iter()
                        .all(|transfer| dust(transfer).is_some() || absent(&transfer))
                    && !trades(&dusted)
                    && trace.tx().sender.is_none_or(|sender| !paid.contains_key(&sender)),
                "dust from many accounts to many others",
            ),
        ];
        kinds.into_iter().filter(|(_, found, _)| *found).fold(
            Assessment::default(),
            |assessment, (transfers, _, what)| {
                let shown = || transfers.iter().take(8);
                let count = if transfers.len() == 1 {
                    "a transfer".into()
                } else {
                    format!("{} transfers", transfers.len())
                };
                let finding = Finding::new(KIND, format!("{count} of {what}"))
                    .frames(shown().filter_map(|transfer| transfer.frame));
                // Nothing honest moves nothing for several strangers at once.
                let score = if pairs(&empty) > 2 { 0.95 } else { 0.7 };
                Assessment { score, ..assessment }.with(
                    finding.accounts(shown().flat_map(|transfer| [transfer.from, transfer.to])),
                )
            },
        )
    }
}
