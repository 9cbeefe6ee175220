use std::{borrow::Cow, fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use txguard_trace::{Address, B256, Change, FrameId};

use crate::Error;

/// What a transaction is taken to be, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It was checked, and nothing stands out.
    Benign,
    /// It could not be checked.
    Unchecked,
    /// It is worth a look.
    Suspicious,
    /// It is very likely an attack.
    Malicious,
}

impl Verdict {
    /// All of them, best first.
    pub const ALL: [Self; 4] = [Self::Benign, Self::Unchecked, Self::Suspicious, Self::Malicious];

    /// Its name in JSON and on the command line.
    pub fn name(self) -> &'static str {
        ["benign", "unchecked", "suspicious", "malicious"][self as usize]
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Verdict {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.into_iter().find(|verdict| verdict.name().eq_ignore_ascii_case(name));
        found.ok_or(Error::Setting("a verdict is benign, unchecked, suspicious or malicious"))
    }
}

/// The scores above which a transaction is suspicious and malicious.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Thresholds {
    pub suspicious: f64,
    pub malicious: f64,
}

impl Default for Thresholds {
    /// The scale that all detectors share: 0.5 and 0.9.
    fn default() -> Self {
        Self { suspicious: 0.5, malicious: 0.9 }
    }
}

impl Thresholds {
    /// The verdict for a score.
    pub fn verdict(self, score: f64) -> Verdict {
        match score {
            _ if score > self.malicious => Verdict::Malicious,
            _ if score > self.suspicious => Verdict::Suspicious,
            _ => Verdict::Benign,
        }
    }

    pub(crate) fn check(self) -> Result<Self, Error> {
        let ordered = [0.0, self.suspicious, self.malicious, 1.0].is_sorted();
        ordered
            .then_some(self)
            .ok_or(Error::Setting("thresholds must satisfy 0 <= suspicious <= malicious <= 1"))
    }
}

/// One reason for a verdict, with its evidence.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// A short fixed name, such as `reentrancy`.
    pub kind: Cow<'static, str>,
    /// The detector that made it. The scanner fills this in.
    pub detector: String,
    /// What happened, in a sentence.
    pub message: String,
    /// The frames that show it.
    pub frames: Vec<FrameId>,
    /// The accounts involved.
    pub accounts: Vec<Address>,
    /// The gains and losses involved.
    pub amounts: Vec<Change>,
}

impl Finding {
    /// A finding without evidence yet.
    pub fn new(kind: impl Into<Cow<'static, str>>, message: impl Into<String>) -> Self {
        let (detector, frames, accounts, amounts) = Default::default();
        Self { kind: kind.into(), detector, message: message.into(), frames, accounts, amounts }
    }

    /// Points at frames. They are kept in execution order.
    pub fn frames(mut self, frames: impl IntoIterator<Item = FrameId>) -> Self {
        self.frames.extend(frames);
        self.frames.sort_unstable();
        self.frames.dedup();
        self
    }

    /// Points at accounts.
    pub fn accounts(mut self, accounts: impl IntoIterator<Item = Address>) -> Self {
        self.accounts.extend(accounts);
        self
    }

    /// Points at gains and losses.
    pub fn amounts(mut self, amounts: impl IntoIterator<Item = Change>) -> Self {
        self.amounts.extend(amounts);
        self
    }
}

/// What one [`Detector`](crate::Detector) makes of a transaction. The default finds nothing.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Assessment {
    /// In `[0, 1]`, on the scale of the default [`Thresholds`].
    pub score: f64,
    /// The reasons, the most telling first.
    pub findings: Vec<Finding>,
    /// What the detector needed and did not get, so that it could not judge.
    pub lacking: Option<Cow<'static, str>>,
}

impl Assessment {
    /// An assessment with this score.
    pub fn scored(score: f64) -> Self {
        Self { score, ..Self::default() }
    }

    /// The transaction could not be judged without `what`. It will not be called benign.
    pub fn unchecked(what: impl Into<Cow<'static, str>>) -> Self {
        Self { lacking: Some(what.into()), ..Self::default() }
    }

    /// Adds a finding.
    pub fn with(mut self, finding: Finding) -> Self {
        self.findings.push(finding);
        self
    }
}

/// A scanner's result for one transaction. Its JSON is what `txguard scan --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The transaction, where the input names it.
    pub hash: Option<B256>,
    /// The record's own name for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Box<str>>,
    /// The worst of the detectors' verdicts.
    pub verdict: Verdict,
    /// The highest of their scores, in `[0, 1]`.
    pub score: f64,
    /// How many frames the trace has.
    pub frames: usize,
    /// The reasons: those behind the verdict first, and the likeliest kind of attack first.
    pub findings: Vec<Finding>,
    /// Each account's net changes.
    pub assets: Vec<Change>,
    /// What the input lacks: `calls`, `call-data`, `logs`, `values`, `call-kinds` or `sender`, and whatever a
    /// detector names. Without `logs`, token changes are recovered from calls.
    pub missing: Vec<Cow<'static, str>>,
    /// Why the transaction could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Report {
    /// The report for a transaction that could not be read.
    pub fn unreadable(hash: Option<B256>, error: impl fmt::Display) -> Self {
        let (id, score, frames, findings, assets) = Default::default();
        let (verdict, missing, error) =
            (Verdict::Unchecked, vec!["calls".into()], Some(error.to_string()));
        Self { hash, id, verdict, score, frames, findings, assets, missing, error }
    }
}
