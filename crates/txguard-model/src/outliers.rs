use serde::{Deserialize, Serialize};
use txguard_classify::{Classifier, Model};

/// Detection without known attacks (section 4.2.2): an isolation forest on the reconstruction error.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Outliers {
    forest: Model,
    /// An error below this is no anomaly, however rare.
    median: f32,
    /// The forest's score that one training transaction in a thousand is above.
    threshold: f64,
}

impl Outliers {
    #[cfg(feature = "pretrain")]
    pub(crate) fn fit(mut errors: Vec<f32>, seed: u64) -> Result<Self, txguard_classify::Error> {
        use txguard_classify::{Dataset, IsolationForest, Learner, metrics::Ranking};

        errors.sort_by(f32::total_cmp);
        let mut data = Dataset::new(["error"]);
        errors.iter().try_for_each(|&error| data.push(&[error], 0, 1.0))?;
        // With the usual 256 rows a tree, everything past their largest error would tie.
        let forest = IsolationForest { trees: 50, sample: 8192, seed }.fit(&data)?;
        let mut outliers = Self { forest, median: errors[errors.len() / 2], threshold: 1.0 };
        let scores = errors.iter().map(|&error| outliers.isolation(error));
        outliers.threshold = Ranking::new([], scores).threshold(1e-3);
        Ok(outliers)
    }

    fn isolation(&self, error: f32) -> f64 {
        if error > self.median { self.forest.score(&[error]) } else { 0.0 }
    }

    /// In `[0, 1]`, and above 0.5 for an outlier.
    pub(crate) fn score(&self, error: f32) -> f64 {
        let (score, threshold) = (self.isolation(error), self.threshold.clamp(1e-9, 1.0 - 1e-9));
        let side = if score > threshold { 1.0 - threshold } else { threshold };
        0.5 + 0.5 * (score - threshold) / side
    }
}
