use std::{collections::BTreeMap, fmt};

use serde::Serialize;
use txguard_classify::metrics::{Ranking, Rate};
use txguard_detect::Thresholds;

use super::{Scored, write_table};
use crate::{Sample, study::FALSE_ALARMS};

/// What was found in one part of the test rows. Each pair is at 0.1% and at 0.01% false alarms.
#[derive(Clone, Debug, Serialize)]
pub struct Slice {
    /// Which part.
    pub name: &'static str,
    /// Incidents with a transaction above the threshold.
    pub incidents: [Rate; 2],
    /// Attack transactions above it.
    pub attacks: [Rate; 2],
    /// Benign transactions above it.
    pub false_alarms: [Rate; 2],
    /// The area under the transactions' ROC curve, if they are of both classes.
    pub roc_auc: Option<f64>,
    /// The area under their precision-recall curve, likewise.
    pub pr_auc: Option<f64>,
}

/// Recall at fixed false-alarm rates: overall, on Ethereum, and by size, beside counting frames.
/// All slices share the thresholds of the whole, as they would in use.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The detector's results.
    pub slices: Vec<Slice>,
    /// The result of ranking all rows by their number of frames.
    pub frame_count: Slice,
}

type Filter = fn(&Sample) -> bool;

const SLICES: [(&str, Filter); 5] = [
    ("all", |_| true),
    ("Ethereum", |sample| sample.trace.tx().chain_id == Some(1)),
    ("under 20 frames", |sample| sample.trace.frames().len() < 20),
    ("20 to 99 frames", |sample| (20..100).contains(&sample.trace.frames().len())),
    ("100 frames or more", |sample| sample.trace.frames().len() >= 100),
];

impl Summary {
    /// The summary with thresholds set on these rows' benign scores.
    pub fn of(rows: &[Scored<'_>]) -> Self {
        Self::with(rows, own_thresholds(rows))
    }

    /// The summary with thresholds that were set beforehand.
    pub fn at(rows: &[Scored<'_>], thresholds: Thresholds) -> Self {
        Self::with(rows, [thresholds.suspicious, thresholds.malicious])
    }

    fn with(rows: &[Scored<'_>], thresholds: [f64; 2]) -> Self {
        let slice = |(name, holds): (_, fn(&Sample) -> bool)| {
            Slice::of(
                name,
                &rows.iter().filter(|row| holds(row.sample)).copied().collect::<Vec<_>>(),
                thresholds,
            )
        };
        let counted = by_frame_count(rows);
        Self {
            slices: SLICES.map(slice).into(),
            frame_count: Slice::of("all, by frame count", &counted, own_thresholds(&counted)),
        }
    }
}

pub(super) fn by_frame_count<'a>(rows: &[Scored<'a>]) -> Vec<Scored<'a>> {
    rows.iter()
        .map(|row| Scored { score: Some(row.sample.trace.frames().len() as f64), ..*row })
        .collect()
}

fn scores(rows: &[Scored<'_>], attack: bool) -> Vec<f64> {
    rows.iter()
        .filter(|row| row.sample.label.attack == attack)
        .map(|row| row.score.unwrap_or(-1.0))
        .collect()
}

fn own_thresholds(rows: &[Scored<'_>]) -> [f64; 2] {
    let ranking = Ranking::new([], scores(rows, false));
    FALSE_ALARMS.map(|rate| ranking.threshold(rate).max(-1.0))
}

/// Each incident at its highest score, against the benign transactions.
pub(super) fn rank_incidents(rows: &[Scored<'_>]) -> Ranking {
    let mut highest = BTreeMap::<&str, f64>::new();
    for row in rows.iter().filter(|row| row.sample.label.attack) {
        let score = highest.entry(&row.sample.group).or_insert(-1.0);
        *score = score.max(row.score.unwrap_or(-1.0));
    }
    Ranking::new(highest.into_values(), scores(rows, false))
}

impl Slice {
    fn of(name: &'static str, rows: &[Scored<'_>], thresholds: [f64; 2]) -> Self {
        let (transactions, incidents) =
            (Ranking::new(scores(rows, true), scores(rows, false)), rank_incidents(rows));
        let has_both = [true, false]
            .iter()
            .all(|&attack| rows.iter().any(|row| row.sample.label.attack == attack));
        Self {
            name,
            incidents: thresholds.map(|at| incidents.at(at).recall()),
            attacks: thresholds.map(|at| transactions.at(at).recall()),
            false_alarms: thresholds.map(|at| transactions.at(at).false_alarms()),
            roc_auc: has_both.then(|| transactions.roc_auc()),
            pr_auc: has_both.then(|| transactions.pr_auc()),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slices = || self.slices.iter().chain([&self.frame_count]);
        for (level, title) in
            ["Suspicious or worse, set at 0.1%", "Malicious, set at 0.01%"].into_iter().enumerate()
        {
            writeln!(f, "{title} false alarms (95% intervals in brackets):\n")?;
            let row = |slice: &Slice| {
                let rates = [slice.incidents, slice.attacks, slice.false_alarms]
                    .map(|rates| rates[level].to_string());
                [slice.name.into()].into_iter().chain(rates).collect()
            };
            write_table(
                f,
                &["rows", "incidents found", "attacks found", "false alarms"],
                slices().map(row),
            )?;
            writeln!(f)?;
        }
        let area = |area: Option<f64>| area.map_or("-".into(), |area| format!("{area:.4}"));
        let areas =
            |slice: &Slice| vec![slice.name.into(), area(slice.roc_auc), area(slice.pr_auc)];
        write_table(f, &["rows", "ROC AUC", "PR AUC"], slices().map(areas))
    }
}
