//! A bridge's releases on one chain against its requests on the other.

use foldhash::HashMap;
use serde::Serialize;
use txguard_trace::U256;

use crate::Verdict;

/// A request to cross, or the release that answers one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Crossing {
    /// The bridge's nonce or message id, which both sides carry.
    pub id: String,
    /// Who is to be paid. It is text, since not every chain has Ethereum's addresses.
    pub recipient: String,
    /// How much, in the same unit on both sides.
    pub amount: U256,
}

/// How a release compares with the requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// A request has its id, recipient and amount.
    Matched,
    /// No request has its id, but the requests may be incomplete.
    UnknownId,
    /// No request has its id, and the requests are complete.
    NoRequest,
    /// The requests with its id are for someone else.
    OtherRecipient,
    /// The request with its id and recipient is for another amount.
    OtherAmount,
    /// Its request was answered by an earlier release.
    Replayed,
}

impl Outcome {
    /// The verdict on the release.
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Matched => Verdict::Benign,
            Self::UnknownId => Verdict::Unchecked,
            _ => Verdict::Malicious,
        }
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Matched => "it matches its request",
            Self::UnknownId => "its id is not among the requests given",
            Self::NoRequest => "it was never requested",
            Self::OtherRecipient => "the request was for another recipient",
            Self::OtherAmount => "the request was for another amount",
            Self::Replayed => "the request had been paid already",
        })
    }
}

/// Judges each release. A request answers for one release, the first that matches it wholly, so a
/// forgery that reuses an id does not put the blame on the honest release.
///
/// ```
/// use txguard_detect::bridge::{Crossing, Outcome, reconcile};
///
/// let crossing = |id: &str| Crossing { id: id.into(), recipient: "alice".into(), amount: "5".parse().unwrap() };
/// let outcomes = reconcile(&[crossing("1")], &[crossing("1"), crossing("1"), crossing("2")], false);
/// assert_eq!(outcomes, [Outcome::Matched, Outcome::Replayed, Outcome::UnknownId]);
/// ```
pub fn reconcile(
    requests: &[Crossing],
    releases: &[Crossing],
    requests_complete: bool,
) -> Vec<Outcome> {
    let mut open = HashMap::<&str, HashMap<&str, HashMap<U256, usize>>>::default();
    for Crossing { id, recipient, amount } in requests {
        *open.entry(id).or_default().entry(recipient).or_default().entry(*amount).or_default() += 1;
    }
    let mut answer = |Crossing { id, recipient, amount }: &Crossing| {
        let unknown = if requests_complete { Outcome::NoRequest } else { Outcome::UnknownId };
        let amounts = open
            .get_mut(id.as_str())
            .ok_or(unknown)?
            .get_mut(recipient.as_str())
            .ok_or(Outcome::OtherRecipient)?;
        let left = amounts.get_mut(amount).ok_or(Outcome::OtherAmount)?;
        *left = left.checked_sub(1).ok_or(Outcome::Replayed)?;
        Ok(())
    };
    releases.iter().map(|release| answer(release).err().unwrap_or(Outcome::Matched)).collect()
}
