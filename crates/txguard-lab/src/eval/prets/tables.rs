use std::fmt;

use serde::Serialize;
use txguard_classify::metrics::{Confusion, Ranking};

use super::{Method, Outcome, Row};
use crate::eval::write_table;

/// What [`Prets`](super::Prets) measured. It prints as Markdown, and serialises with its counts.
#[derive(Clone, Debug, Serialize)]
pub struct PretsTables {
    /// The categories of attack.
    pub(super) categories: Vec<String>,
    /// The figures for all transactions, and for those of 20 frames or more.
    pub(super) bands: Vec<Band>,
}

/// The figures on test rows of some size.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Band {
    pub(super) least_frames: usize,
    pub(super) attacks: usize,
    pub(super) benign: usize,
    pub(super) supervised: Vec<Supervised>,
    pub(super) zero_shot: Vec<ZeroShot>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Supervised {
    method: String,
    /// None for full supervision.
    shots: Option<usize>,
    /// Of attack against benign, as the mean of the repeats and its standard deviation.
    auc: [f64; 2],
    hard_auc: f64,
    /// All repeats' test rows together.
    categories: Vec<Confusion>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct ZeroShot {
    method: String,
    auc: f64,
    /// At the isolation forest's threshold, if there is one.
    alarms: Option<Confusion>,
}

impl Supervised {
    pub(super) fn new(
        method: &Method,
        shots: usize,
        repeats: &[Vec<Outcome>],
        rows: &[Row<'_>],
        categories: usize,
    ) -> Self {
        let auc = |outcomes: &Vec<Outcome>| {
            auc(outcomes.iter().map(|&(place, score, _)| (score, rows[place].class > 0)))
        };
        let aucs: Vec<_> = repeats.iter().filter_map(auc).collect();
        let mean_of =
            |term: &dyn Fn(&f64) -> f64| aucs.iter().map(term).sum::<f64>() / aucs.len() as f64;
        let mean = mean_of(&|auc| *auc);
        let confusion = |is: &dyn Fn(usize) -> bool| -> Confusion {
            repeats
                .iter()
                .flatten()
                .map(|&(place, _, class)| (is(class), is(rows[place].class)))
                .collect()
        };
        let any = confusion(&|class| class > 0);
        Self {
            method: method.name.clone(),
            shots: Some(shots).filter(|&shots| shots < usize::MAX),
            auc: [mean, mean_of(&|auc| (auc - mean).powi(2)).sqrt()],
            hard_auc: any.recall().value().midpoint(1.0 - any.false_alarms().value()),
            categories: (1..=categories)
                .map(|wanted| confusion(&|class| class == wanted))
                .collect(),
        }
    }
}

impl ZeroShot {
    pub(super) fn new(method: &Method, tested: &[usize], rows: &[Row<'_>]) -> Option<Self> {
        let results = method.unsupervised.as_ref()?;
        let results = tested.iter().map(|&place| (results[place], rows[place].class > 0));
        Some(Self {
            method: method.name.clone(),
            auc: auc(results.clone().map(|((score, _), attack)| (score, attack)))?,
            alarms: results.map(|((_, outlier), attack)| Some((outlier?, attack))).collect(),
        })
    }
}

/// Of scores with their labels, if both labels occur.
fn auc(scored: impl Iterator<Item = (f64, bool)> + Clone) -> Option<f64> {
    let side = |attack| scored.clone().filter(move |row| row.1 == attack).map(|row| row.0);
    side(true)
        .next()
        .and(side(false).next())
        .map(|_| Ranking::new(side(true), side(false)).roc_auc())
}

impl fmt::Display for PretsTables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.categories.iter().map(|name| format!("{} P / R", name.escape_debug()));
        let names: Vec<_> = names.collect();
        let header = ["shots", "method", "AUC", "hard AUC", "macro F1"];
        let header: Vec<_> = header.into_iter().chain(names.iter().map(String::as_str)).collect();
        for Band { least_frames, attacks, benign, supervised, zero_shot } in &self.bands {
            let size = if *least_frames > 0 {
                format!("{least_frames} frames or more")
            } else {
                "All sizes".into()
            };
            writeln!(
                f,
                "{size}: {attacks} attacks and {benign} ordinary transactions are tested.\n"
            )?;
            write_table(f, &header, supervised.iter().map(Supervised::cells))?;
            writeln!(f)?;
            let header = ["without labels", "AUC", "attacks flagged", "ordinary ones flagged"];
            write_table(f, &header, zero_shot.iter().map(ZeroShot::cells))?;
            writeln!(f)?;
        }
        Ok(())
    }
}

impl Supervised {
    fn cells(&self) -> Vec<String> {
        let f1 = self.categories.iter().map(|counts| counts.f1()).sum::<f64>()
            / self.categories.len() as f64;
        let figures = [
            self.shots.map_or("all".into(), |shots| shots.to_string()),
            self.method.clone(),
            format!("{:.3} ± {:.3}", self.auc[0], self.auc[1]),
            format!("{:.3}", self.hard_auc),
            format!("{f1:.2}"),
        ];
        let category = |counts: &Confusion| {
            let [precision, recall] = [counts.precision(), counts.recall()];
            format!(
                "{:.2} / {:.2} ({}/{})",
                precision.value(),
                recall.value(),
                recall.hits,
                recall.total
            )
        };
        figures.into_iter().chain(self.categories.iter().map(category)).collect()
    }
}

impl ZeroShot {
    fn cells(&self) -> Vec<String> {
        let rates = self
            .alarms
            .map(|counts| [counts.recall(), counts.false_alarms()].map(|rate| rate.to_string()));
        [self.method.clone(), format!("{:.3}", self.auc)]
            .into_iter()
            .chain(rates.unwrap_or_default())
            .collect()
    }
}
