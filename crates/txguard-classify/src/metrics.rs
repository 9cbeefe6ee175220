//! Measures of a detector whose positives are rare.

use std::fmt;

use serde::Serialize;

/// A count out of a total. It prints with both, since a rate alone hides how few there were.
///
/// ```
/// let rate = txguard_classify::metrics::Rate { hits: 81, total: 100 };
/// assert_eq!(rate.to_string(), "81/100 = 81.0% (72.2-87.5)");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Rate {
    /// How many.
    pub hits: usize,
    /// Of how many.
    pub total: usize,
}

impl Rate {
    /// The share; 0 of nothing is 0.
    pub fn value(self) -> f64 {
        self.hits as f64 / self.total.max(1) as f64
    }

    /// Wilson's 95% confidence interval.
    pub fn interval(self) -> (f64, f64) {
        const Z: f64 = 1.959_963_985;
        let (hits, total) = (self.hits as f64, self.total as f64);
        let spread = Z * (hits * (1.0 - self.value()) + Z * Z / 4.0).sqrt();
        let bound =
            |sign: f64| ((hits + Z * Z / 2.0 + sign * spread) / (total + Z * Z)).clamp(0.0, 1.0);
        (bound(-1.0), bound(1.0))
    }
}

impl FromIterator<bool> for Rate {
    fn from_iter<I: IntoIterator<Item = bool>>(outcomes: I) -> Self {
        let count =
            |rate: Self, hit| Self { hits: rate.hits + usize::from(hit), total: rate.total + 1 };
        outcomes.into_iter().fold(Self::default(), count)
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { hits, total }, (low, high)) = (self, self.interval());
        if *total == 0 {
            return f.write_str("0/0");
        }
        let digits = if high < 0.02 { 3 } else { 1 };
        let [value, low, high] = [self.value(), low, high].map(|share| 100.0 * share);
        write!(f, "{hits}/{total} = {value:.digits$}% ({low:.digits$}-{high:.digits$})")
    }
}

/// Hard predictions against the truth. Collect it from `(predicted, actual)` pairs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[allow(missing_docs)]
pub struct Confusion {
    pub true_positives: usize,
    pub false_positives: usize,
    pub false_negatives: usize,
    pub true_negatives: usize,
}

impl Confusion {
    /// The share of alarms that are right.
    pub fn precision(self) -> Rate {
        Rate { hits: self.true_positives, total: self.true_positives + self.false_positives }
    }

    /// The share of positives that are found.
    pub fn recall(self) -> Rate {
        Rate { hits: self.true_positives, total: self.true_positives + self.false_negatives }
    }

    /// The share of negatives that raise an alarm.
    pub fn false_alarms(self) -> Rate {
        Rate { hits: self.false_positives, total: self.false_positives + self.true_negatives }
    }

    /// The harmonic mean of precision and recall.
    pub fn f1(self) -> f64 {
        Rate { hits: 2 * self.true_positives, total: self.precision().total + self.recall().total }
            .value()
    }
}

impl FromIterator<(bool, bool)> for Confusion {
    fn from_iter<I: IntoIterator<Item = (bool, bool)>>(pairs: I) -> Self {
        let mut counts = Self::default();
        for pair in pairs {
            *match pair {
                (true, true) => &mut counts.true_positives,
                (true, false) => &mut counts.false_positives,
                (false, true) => &mut counts.false_negatives,
                (false, false) => &mut counts.true_negatives,
            } += 1;
        }
        counts
    }
}

/// Scores of positives and of negatives. An alarm is a score strictly above a threshold, so ties
/// never count in the detector's favour.
///
/// ```
/// use txguard_classify::metrics::Ranking;
///
/// let ranking = Ranking::new([0.35, 0.8], [0.1, 0.4]);
/// assert_eq!(ranking.roc_auc(), 0.75);
/// assert_eq!(ranking.at(ranking.threshold(0.0)).recall().hits, 1);
/// ```
#[derive(Clone, Debug)]
pub struct Ranking {
    /// Both highest first.
    positives: Vec<f64>,
    negatives: Vec<f64>,
}

impl Ranking {
    /// Ranks the scores. One that is not a number ranks last.
    pub fn new(
        positives: impl IntoIterator<Item = f64>,
        negatives: impl IntoIterator<Item = f64>,
    ) -> Self {
        fn sorted(scores: impl IntoIterator<Item = f64>) -> Vec<f64> {
            let mut scores: Vec<_> = scores.into_iter().map(|score| score.max(f64::MIN)).collect();
            scores.sort_unstable_by(|a, b| b.total_cmp(a));
            scores
        }
        Self { positives: sorted(positives), negatives: sorted(negatives) }
    }

    /// The lowest threshold that at most this share of the negatives is above.
    pub fn threshold(&self, false_alarms: f64) -> f64 {
        let allowed = (false_alarms * self.negatives.len() as f64 + 1e-9) as usize;
        self.negatives.get(allowed).copied().unwrap_or(f64::NEG_INFINITY)
    }

    /// The outcome of raising an alarm above `threshold`.
    pub fn at(&self, threshold: f64) -> Confusion {
        let above = |scores: &[f64]| scores.partition_point(|&score| score > threshold);
        let (true_positives, false_positives) = (above(&self.positives), above(&self.negatives));
        Confusion {
            true_positives,
            false_positives,
            false_negatives: self.positives.len() - true_positives,
            true_negatives: self.negatives.len() - false_positives,
        }
    }

    /// The outcome just below each positive's score, highest first: the corners of the curves.
    pub fn curve(&self) -> impl Iterator<Item = Confusion> {
        self.positives.iter().map(|score| self.at(score.next_down()))
    }

    /// The chance that a positive outranks a negative, a tie counting half.
    pub fn roc_auc(&self) -> f64 {
        let beaten = |score: &f64| {
            self.at(*score).true_negatives + self.at(score.next_down()).true_negatives
        };
        let pairs = self.positives.len() as f64 * self.negatives.len() as f64;
        self.positives.iter().map(|score| beaten(score) as f64).sum::<f64>()
            / (2.0 * pairs.max(1.0))
    }

    /// The area under the precision-recall curve, as average precision.
    pub fn pr_auc(&self) -> f64 {
        self.curve().map(|point| point.precision().value()).sum::<f64>()
            / self.positives.len().max(1) as f64
    }
}
