use std::fmt;

use rayon::prelude::*;
use serde::Serialize;
use txguard_classify::{Model, metrics::Rate};
use txguard_detect::{Exploit, Report, Scanner, Thresholds, Verdict};
use txguard_trace::Trace;

use super::write_table;
use crate::{Error, Features, Sample, Trial, Variation};

/// How the whole `exploit` detector, with each fold's model, treats that fold's test rows: what it
/// flags, how it explains that, and whether it holds when a transaction is recorded or dressed up
/// differently.
#[derive(Clone, Debug, Serialize)]
pub struct Robustness(pub Vec<(&'static str, Rate)>);

const CHECKS: [&str; 14] = [
    "attacks flagged",
    "benign rows flagged",
    "benign rows malicious",
    "flagged attacks with a finding beyond the score",
    "flagged attacks whose first finding is their category",
    "flagged attacks with a finding of their category",
    "same verdict for twins with logs and call kinds",
    "same verdict for twins without call kinds",
    "same verdict for twins without logs",
    "same verdict for attacks with logs moved to the receipt",
    "same verdict for benign rows with logs moved to the receipt",
    "benign contract calls flagged with 200 calls added",
    "flagged attacks still flagged with 200 calls added",
    "same verdict with accounts renamed",
];

impl Robustness {
    /// Runs the checks. `features` are those of the trial's recipe.
    pub fn of(
        trial: &Trial<'_, Model>,
        features: &Features,
        thresholds: Thresholds,
    ) -> Result<Self, Error> {
        let mut outcomes = Vec::new();
        for fold in &trial.0 {
            let model = fold.fitted.to_model(thresholds, Default::default());
            let scanner =
                Scanner::empty().with(Exploit::new(model, features.sets.iter().cloned())?);
            outcomes.extend(
                fold.scored
                    .par_iter()
                    .map(|row| check(&scanner, row.sample))
                    .collect::<Result<Vec<_>, _>>()?,
            );
        }
        let rate = |(index, name)| {
            (name, outcomes.iter().flat_map(|checks| &checks[index]).copied().collect())
        };
        Ok(Self(CHECKS.into_iter().enumerate().map(rate).collect()))
    }
}

/// For each of [`CHECKS`], its outcomes on one sample: none where it does not apply.
fn check(scanner: &Scanner, sample: &Sample) -> Result<[Vec<bool>; CHECKS.len()], Error> {
    let Sample { trace, twins, label, .. } = sample;
    let Report { verdict, findings, .. } = scanner.scan(trace);
    let varied =
        |variation: Variation| variation.apply(trace).map(|trace| scanner.scan(&trace).verdict);
    let (attack, flagged) = (label.attack, verdict >= Verdict::Suspicious);
    let when = |applies: bool, outcome: bool| Vec::from_iter(applies.then_some(outcome));

    let names_category =
        |finding: &txguard_detect::Finding| label.category.as_deref() == Some(&finding.kind);
    let categorised = attack
        && flagged
        && label.category.as_deref().is_some_and(|category| category != "unknown");
    // A pair is as poor as its poorer recording. A source that has only CALL cannot always be shown to.
    let tells_kinds = |trace: &Trace| {
        trace.frames().any(|frame| {
            frame.kind().is_delegate() && trace.coverage().call_kinds
                || frame.kind() == txguard_trace::CallKind::StaticCall
        })
    };
    let poverty = |twin: &Trace| match () {
        _ if tells_kinds(trace) != tells_kinds(twin)
            || !(trace.coverage().call_kinds && twin.coverage().call_kinds) =>
        {
            1
        }
        _ if !(trace.coverage().logs && twin.coverage().logs) => 2,
        _ => 0,
    };
    let twins = |level| {
        twins
            .iter()
            .filter(|twin| poverty(twin) == level)
            .map(|twin| scanner.scan(twin).verdict == verdict)
            .collect()
    };
    let placed_logs =
        trace.coverage().log_frames && trace.coverage().call_kinds && trace.logs().len() > 0;
    let same_in_receipt = placed_logs && varied(Variation::Receipt)? == verdict;
    let calls_contract = trace.root().is_some_and(|root| !root.input().is_empty());
    let flagged_padded =
        (calls_contract || attack) && varied(Variation::Padded)? >= Verdict::Suspicious;
    Ok([
        when(attack, flagged),
        when(!attack, flagged),
        when(!attack, verdict == Verdict::Malicious),
        when(attack && flagged, findings.iter().any(|finding| finding.kind != "model-score")),
        when(categorised, findings.first().is_some_and(names_category)),
        when(categorised, findings.iter().any(names_category)),
        twins(0),
        twins(1),
        twins(2),
        when(attack && placed_logs, same_in_receipt),
        when(!attack && placed_logs, same_in_receipt),
        when(!attack && calls_contract, flagged_padded),
        when(attack && flagged, flagged_padded),
        vec![varied(Variation::Renamed)? == verdict],
    ])
}

impl fmt::Display for Robustness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_table(
            f,
            &["check", "result"],
            self.0.iter().map(|(name, rate)| vec![(*name).into(), rate.to_string()]),
        )
    }
}
