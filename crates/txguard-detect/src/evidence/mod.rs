//! The evidence of an exploit. Each analysis measures one thing that attacks do, as features for
//! the model and, when asked, as a finding. None knows a particular attack or address.

mod allowance;
mod callbacks;
mod control;
mod driver;
mod entry;
mod grounds;
mod loans;
mod loser;
mod ordinary;
mod payouts;
mod pools;
mod profit;
mod reentrancy;
mod scams;
mod shape;

use txguard_trace::TraceBuilder;

pub(crate) use self::scams::find as scams;
use crate::{Context, FeatureSet, Finding, scene::Scene};

const ANALYSES: [fn(&Scene<'_>, &mut Sink<'_>); 14] = [
    shape::analyse,
    entry::analyse,
    driver::analyse,
    profit::analyse,
    grounds::analyse,
    loser::analyse,
    loans::analyse,
    reentrancy::analyse,
    pools::analyse,
    allowance::analyse,
    callbacks::analyse,
    payouts::analyse,
    control::analyse,
    ordinary::analyse,
];

/// The features of the default `exploit` model: profit and loss, loans, reentrancy, moved prices,
/// spent allowances, unbacked payouts and takeovers, and the shapes of ordinary business.
/// Amounts are in dollars, and all values are rounded to four significant bits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Evidence;

impl Evidence {
    fn columns(increasing_only: bool) -> Vec<String> {
        let (trace, mut columns) =
            (TraceBuilder::default().finish().unwrap_or_default(), Vec::new());
        run(Context::new(&trace).scene(), Output::Columns(&mut columns));
        columns
            .into_iter()
            .filter(|&(_, increasing)| increasing || !increasing_only)
            .map(|(name, _)| name.into())
            .collect()
    }
}

impl FeatureSet for Evidence {
    fn names(&self) -> Vec<String> {
        Self::columns(false)
    }

    fn extract(&self, context: &Context<'_>, row: &mut Vec<f32>) {
        run(context.scene(), Output::Values(row));
    }

    fn increasing(&self) -> Vec<String> {
        Self::columns(true)
    }
}

/// The findings, the likeliest kind of attack first.
pub(crate) fn explain(scene: &Scene<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    run(scene, Output::Findings(&mut findings));
    findings.sort_by_key(|(rank, _)| *rank);
    findings.into_iter().map(|(_, finding)| finding).collect()
}

fn run(scene: &Scene<'_>, output: Output<'_>) {
    let mut sink = Sink { output, rare_signs: 0 };
    ANALYSES.iter().for_each(|analyse| analyse(scene, &mut sink));
    sink.sign("rare_signs", sink.rare_signs);
}

/// How well a finding names an attack.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// Hardly anything else looks like it.
    Telling,
    /// It is the likely cause, if nothing more telling is found.
    Likely,
    /// It happens in attacks of many kinds.
    Possible,
    /// It is a means or a result, not a cause.
    Background,
}

/// Takes what the analyses yield. They name each feature where they compute it, and always yield
/// the same ones, so running them on an empty scene lists the columns.
struct Sink<'a> {
    output: Output<'a>,
    rare_signs: u32,
}

enum Output<'a> {
    Columns(&'a mut Vec<(&'static str, bool)>),
    Values(&'a mut Vec<f32>),
    Findings(&'a mut Vec<(Rank, Finding)>),
}

impl Sink<'_> {
    /// A feature that may speak for or against.
    #[inline]
    fn fact(&mut self, name: &'static str, value: impl Number) {
        self.feature(name, value.get(), false);
    }

    /// A feature of which more is never a sign of innocence.
    #[inline]
    fn sign(&mut self, name: &'static str, value: impl Number) {
        self.feature(name, value.get(), true);
    }

    /// Something that ordinary business hardly ever does. Too few known attacks do any one of
    /// these for a model to learn it, so they are counted together.
    #[inline]
    fn rare_sign(&mut self, seen: bool) {
        self.rare_signs += u32::from(seen);
    }

    #[inline]
    fn feature(&mut self, name: &'static str, value: f32, increasing: bool) {
        match &mut self.output {
            // Rounding makes most ordinary transactions' rows equal, which speeds training.
            Output::Values(row) => row.push(if value.abs() >= 1e-3 {
                f32::from_bits(value.clamp(-1e15, 1e15).to_bits() & !0xf_ffff)
            } else {
                0.0
            }),
            Output::Columns(columns) => columns.push((name, increasing)),
            Output::Findings(_) => {}
        }
    }

    /// A finding, which is only worked out if findings are wanted.
    #[inline]
    fn finding(&mut self, find: impl FnOnce() -> Option<(Rank, Finding)>) {
        if let Output::Findings(findings) = &mut self.output {
            findings.extend(find());
        }
    }
}

trait Number {
    fn get(self) -> f32;
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            fn get(self) -> f32 {
                self as f32
            }
        }
    )*};
}

numbers!(f64, u32, usize);

impl Number for bool {
    fn get(self) -> f32 {
        f32::from(self)
    }
}

/// The highest of some non-negative numbers, or 0.
fn highest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, f64::max)
}

/// The item with the highest key; the first such on a tie.
fn best<T>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> f64) -> Option<T> {
    items.min_by(|a, b| key(b).total_cmp(&key(a)))
}

/// How many distinct keys there are, and how often the commonest occurs.
fn variety<K: Ord>(keys: impl Iterator<Item = K>) -> (usize, usize) {
    let mut keys: Vec<_> = keys.collect();
    keys.sort_unstable();
    keys.chunk_by(K::eq).fold((0, 0), |(distinct, most), run| (distinct + 1, run.len().max(most)))
}

/// Whether an amount has three significant digits at most.
fn is_round(amount: f64) -> bool {
    let digits = amount / 10_f64.powi(amount.log10() as i32 - 2);
    (digits - digits.round()).abs() < 1e-9
}
