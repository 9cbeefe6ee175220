//! Cross-validation of BLSTM-ATT alone, and of the audit.

use std::{
    collections::{BTreeSet, HashMap},
    fmt,
};

use rayon::prelude::*;
use serde::Serialize;
use txguard_classify::{
    metrics::{Confusion, Ranking, Rate},
    split,
};

use super::{
    Corpus,
    corpus::{Sample, fit},
    record::Digest,
};
use crate::{Error, Model, Settings, findings};

/// What to measure.
#[derive(Clone, Debug)]
pub struct Plan {
    /// How to fit each fold's model.
    pub settings: Settings,
    /// How many folds.
    pub folds: usize,
    /// Fits only the models that the audit needs: a quarter of the work.
    pub audit_only: bool,
    /// Sets in which only findings in labelled functions count.
    pub by_function: Vec<String>,
    /// Another tool's verdicts by record `id`. If there are any, the audit is measured on those
    /// records alone, beside them.
    pub baseline: HashMap<String, Baseline>,
}

/// What another tool says of a record.
#[derive(Clone, Debug, Default)]
pub struct Baseline {
    /// Whether it reports reentrancy.
    pub reentrant: bool,
    /// Where, as `Contract.name`, if it says.
    pub functions: Vec<String>,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            settings: Settings::default(),
            folds: 10,
            audit_only: false,
            by_function: Vec::new(),
            baseline: HashMap::new(),
        }
    }
}

/// The figures of one detector on some records, each scored by a model that never saw it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// What was measured.
    pub detector: &'static str,
    /// On which split, or which records.
    pub on: String,
    /// The outcome of an alarm above one half.
    pub confusion: Confusion,
    /// The area under the ROC curve, if both labels occur.
    pub auc: Option<f64>,
}

/// The result of [`Corpus::evaluate`]. `Display` gives Markdown tables.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The network alone, on all records.
    pub network: Vec<Row>,
    /// The audit, its two parts, and the baseline.
    pub audit: Vec<Row>,
}

impl Row {
    fn new<'s>(
        detector: &'static str,
        on: &str,
        scored: impl Iterator<Item = (&'s Sample, f64)>,
    ) -> Self {
        let mut scores = [Vec::new(), Vec::new()];
        scored.for_each(|(sample, score)| scores[usize::from(sample.record.label)].push(score));
        let (both, [negatives, positives]) = (scores.iter().all(|class| !class.is_empty()), scores);
        let ranking = Ranking::new(positives, negatives);
        Self {
            detector,
            on: on.into(),
            confusion: ranking.at(0.5),
            auc: both.then(|| ranking.roc_auc()),
        }
    }
}

fn highest(scores: impl Iterator<Item = f64>) -> f64 {
    scores.fold(0.0, f64::max)
}

fn alone(digest: &Digest, model: &Model) -> f64 {
    highest(digest.examples.iter().map(|(tokens, _)| model.judge(tokens).probability))
}

impl Corpus {
    /// Cross-validates. word2vec and the network are fitted to the training folds alone.
    pub fn evaluate(&self, plan: &Plan) -> Result<Evaluation, Error> {
        if !(2..=self.samples.len()).contains(&plan.folds) {
            return Err(Error::TooLittle);
        }
        let (digests, seed) = (self.digests(&plan.settings), plan.settings.seed);
        let classes = || self.samples.iter().map(|sample| usize::from(sample.record.label));
        let groups = self.samples.iter().map(|sample| &sample.group);
        let grouped = split::by_group(groups.zip(classes()), plan.folds, seed);
        let random = split::by_group(classes().enumerate(), plan.folds, seed);

        let mut evaluation = Evaluation { network: Vec::new(), audit: Vec::new() };
        for (on, folds) in [("random folds", &random), ("folds by group", &grouped)] {
            for (detector, attention) in [("BLSTM-ATT", true), ("BLSTM", false)] {
                let for_audit =
                    std::ptr::eq(folds, &grouped) && attention == plan.settings.attention;
                if plan.audit_only && !for_audit {
                    continue;
                }
                let settings = Settings { attention, ..plan.settings.clone() };
                let without = |held| {
                    fit(
                        &settings,
                        digests
                            .iter()
                            .zip(folds)
                            .filter(|&(_, &fold)| fold != held)
                            .map(|(digest, _)| digest),
                    )
                };
                let models =
                    (0..plan.folds).into_par_iter().map(without).collect::<Result<Vec<_>, _>>()?;
                let tested: Vec<_> = digests
                    .iter()
                    .zip(folds)
                    .map(|(digest, &fold)| (digest, &models[fold]))
                    .collect();
                let scores = tested.iter().map(|(digest, model)| alone(digest, model));
                evaluation.network.push(Row::new(detector, on, self.samples.iter().zip(scores)));
                if for_audit {
                    evaluation.audit = self.audit_rows(plan, &tested);
                }
            }
        }
        Ok(evaluation)
    }

    fn audit_rows(&self, plan: &Plan, tested: &[(&Digest, &Model)]) -> Vec<Row> {
        let mut scored = Vec::new();
        for (sample, (digest, model)) in self.samples.iter().zip(tested) {
            let baseline = sample.record.id.as_ref().and_then(|id| plan.baseline.get(id));
            if baseline.is_none() && !plan.baseline.is_empty() {
                continue;
            }
            let anywhere = !plan.by_function.contains(&sample.set);
            let hazards = || digest.hazards.iter().filter(|&&(.., labelled)| labelled || anywhere);
            let reports = |Baseline { reentrant, functions }: &Baseline| {
                let labelled = || functions.iter().any(|function| sample.record.labels(function));
                *reentrant && (anywhere || functions.is_empty() || labelled())
            };
            let scores = [
                highest(hazards().map(|(evidence, tokens, _)| {
                    findings::score(*evidence, model.judge(tokens).probability)
                })),
                highest(hazards().map(|(evidence, ..)| findings::score(*evidence, 0.5))),
                alone(digest, model),
                f64::from(baseline.is_some_and(reports)),
            ];
            scored.push((sample, scores));
        }

        let mut rows = Vec::new();
        let mut add = |on: &str, holds: &dyn Fn(&Sample) -> bool| {
            let detectors =
                ["audit", "rules alone", "network alone", "baseline"].into_iter().enumerate();
            for (index, detector) in detectors.take(if plan.baseline.is_empty() { 3 } else { 4 }) {
                let chosen = scored.iter().filter(|(sample, _)| holds(sample));
                rows.push(Row::new(
                    detector,
                    on,
                    chosen.map(|(sample, scores)| (*sample, scores[index])),
                ));
            }
        };
        add("all", &|_| true);
        add("the locked fifth", &Sample::is_locked);
        add("the other four", &|sample| !sample.is_locked());
        for set in scored.iter().map(|(sample, _)| &sample.set).collect::<BTreeSet<_>>() {
            add(set, &|sample| sample.set == *set);
        }
        rows
    }
}

impl fmt::Display for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for rows in [&self.network, &self.audit] {
            writeln!(
                f,
                "| Records | Detector | Accuracy | Recall | False alarms | Precision | F1 | AUC |"
            )?;
            writeln!(f, "|---|---|--:|--:|--:|--:|--:|--:|")?;
            for Row { detector, on, confusion, auc } in rows {
                let (recall, alarms) = (confusion.recall(), confusion.false_alarms());
                let right = Rate {
                    hits: recall.hits + confusion.true_negatives,
                    total: recall.total + alarms.total,
                };
                write!(f, "| {} | {detector} |", on.escape_debug())?;
                for rate @ Rate { hits, total } in [right, recall, alarms, confusion.precision()] {
                    write!(f, " {hits}/{total} = {:.1}% |", 100.0 * rate.value())?;
                }
                writeln!(
                    f,
                    " {:.3} | {} |",
                    confusion.f1(),
                    auc.map_or("-".into(), |auc| format!("{auc:.3}"))
                )?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
