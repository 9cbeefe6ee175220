use std::collections::BTreeSet;

use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;
use txguard_classify::{Boosting, Classifier, Dataset, Learner, metrics::Ranking, split};
use txguard_detect::{Context, Model, Thresholds, features::Embedding};
use txguard_graph2vec::{Document, Graph2Vec};
use txguard_trace::Trace;

use crate::{
    Corpus, Error, Recipe, Sample, Usage, Variation,
    eval::{Scored, Summary},
};

/// The false-alarm rates at which `suspicious` and `malicious` begin.
pub(crate) const FALSE_ALARMS: [f64; 2] = [1e-3, 1e-4];

/// One recording of a sample, as far as it can be described without fitting.
#[derive(Debug, PartialEq)]
struct View {
    row: Vec<f32>,
    document: Document,
}

/// A recipe applied to a corpus, ready to be fitted and tested on any split.
#[derive(Debug)]
pub struct Study<'a, L> {
    samples: Vec<&'a Sample>,
    recipe: &'a Recipe<L>,
    /// For each sample its distinct views, the recorded one first, with their shares of its weight.
    views: Vec<Vec<(View, f64)>>,
}

/// What one split's training rows gave.
#[derive(Debug)]
pub struct Fitted<C> {
    /// The classifier.
    pub classifier: C,
    /// The names of its columns.
    pub features: Vec<String>,
    /// The names of its classes.
    pub classes: Vec<String>,
    /// The embedding behind its last columns.
    pub graph2vec: Option<Graph2Vec>,
    transformer: Option<String>,
}

/// A fit, and its scores on rows that it did not see.
#[derive(Debug)]
pub struct Fold<'a, C> {
    /// The fit.
    pub fitted: Fitted<C>,
    /// The test rows.
    pub scored: Vec<Scored<'a>>,
}

/// The folds of an experiment. No row is tested in two.
#[derive(Debug)]
pub struct Trial<'a, C>(pub Vec<Fold<'a, C>>);

impl<'a, C> Trial<'a, C> {
    /// All folds' test rows.
    pub fn scored(&self) -> Vec<Scored<'a>> {
        self.0.iter().flat_map(|fold| &fold.scored).copied().collect()
    }

    /// Scores above which 0.1% and 0.01% of the benign test rows lie at most. Each is midway to
    /// the next attack's, which loses none and leaves a margin where the rows are few.
    ///
    /// Where no attack lies above the first, as when a few neighbours all vote against one benign
    /// row, the model would never fire. `suspicious` then begins where the classifier itself
    /// says attack, at one half, or lower if no attack scores that.
    pub fn thresholds(&self) -> Thresholds {
        let rows = self.scored();
        let scores = |attack| {
            rows.iter()
                .filter(move |row| row.sample.label.attack == attack)
                .filter_map(|row| row.score)
        };
        let [mut suspicious, malicious] = FALSE_ALARMS.map(|rate| {
            let least = Ranking::new([], scores(false)).threshold(rate).clamp(0.0, 1.0);
            least.midpoint(
                scores(true).filter(|&score| score > least).reduce(f64::min).unwrap_or(least),
            )
        });
        if let Some(best) = scores(true).reduce(f64::max).filter(|&best| best <= suspicious) {
            let lower = rows.iter().filter_map(|row| row.score).filter(|&score| score < best);
            suspicious = best.midpoint(lower.fold(0.0, f64::max)).min(0.5);
        }
        Thresholds { suspicious, malicious: malicious.max(suspicious) }
    }
}

impl Fitted<txguard_classify::Model> {
    /// The fit as a model file.
    pub(crate) fn to_model(&self, thresholds: Thresholds, training: serde_json::Value) -> Model {
        let Self { classifier, features, classes, graph2vec, transformer } = self;
        Model {
            features: features.clone(),
            classes: classes.clone(),
            thresholds,
            training,
            graph2vec: graph2vec.clone(),
            transformer: transformer.clone(),
            classifier: classifier.clone(),
        }
    }
}

impl<'a, L: Learner> Study<'a, L> {
    /// Computes the features that need no fitting, on all cores.
    pub fn new(corpus: &'a Corpus, recipe: &'a Recipe<L>) -> Result<Self, Error> {
        let wanted = |sample: &&Sample| {
            sample.label.usage != Usage::Synthetic || recipe.synthetic_weight > 0.0
        };
        let (samples, extractor) = (
            corpus.samples.iter().filter(wanted).collect::<Vec<_>>(),
            recipe.features.extractor(None)?,
        );
        let view = |trace: &Trace| {
            let context = Context::new(trace);
            let document = if recipe.features.graph2vec.is_some() {
                Embedding::document(&context)
            } else {
                Document::default()
            };
            View { row: extractor.row(&context), document }
        };
        let views = samples.par_iter().map(|sample| {
            let variations = if recipe.degrade { &Variation::RECORDINGS[..] } else { &[] };
            // The recording as it is keeps half the weight.
            let mut views = vec![(view(&sample.trace), if recipe.degrade { 0.5 } else { 1.0 })];
            for variation in variations {
                let (varied, share) =
                    (view(&variation.apply(&sample.trace)?), 0.5 / variations.len() as f64);
                match views.iter_mut().find(|(known, _)| *known == varied) {
                    Some((_, weight)) => *weight += share,
                    None => views.push((varied, share)),
                }
            }
            Ok(views)
        });
        let views = views.collect::<Result<_, Error>>()?;
        Ok(Self { samples, recipe, views })
    }

    /// Tests every real row once, in folds that keep incidents and blocks whole.
    pub fn cross_validate(&self, folds: usize) -> Result<Trial<'a, L::Fitted>, Error> {
        self.cross_validate_among(folds, |_| true)
    }

    /// [`cross_validate`](Self::cross_validate), as if the corpus held only some samples.
    pub fn cross_validate_among(
        &self,
        folds: usize,
        among: impl Fn(&Sample) -> bool + Sync,
    ) -> Result<Trial<'a, L::Fitted>, Error> {
        // Groups with rows to test are dealt first, so that each fold gets its share of them.
        let class = |sample: &Sample| {
            if sample.label.usage == Usage::Any { 1 + usize::from(sample.label.attack) } else { 0 }
        };
        let assigned = split::by_group(
            self.samples.iter().map(|sample| (&sample.group, class(sample))),
            folds,
            self.recipe.seed,
        );
        let groups = self
            .samples
            .iter()
            .filter(|sample| class(sample) == 2 && among(sample))
            .map(|sample| &sample.group)
            .collect::<BTreeSet<_>>();
        if folds < 2 || groups.len() < folds {
            return Err(Error::TooLittle(
                "cross-validation needs two folds or more, and an incident for each",
            ));
        }
        let fold =
            |fold| self.hold_out(|index, sample| among(sample).then_some(assigned[index] == fold));
        Ok(Trial((0..folds).into_par_iter().map(fold).collect::<Result<_, _>>()?))
    }

    /// Fits on the samples for which `is_test` gives `Some(false)`, and scores the real ones for
    /// which it gives `Some(true)`. It gets each sample's place in [`samples`](Self::samples).
    pub fn hold_out(
        &self,
        is_test: impl Fn(usize, &Sample) -> Option<bool>,
    ) -> Result<Fold<'a, L::Fitted>, Error> {
        let side = |wanted| -> Vec<usize> {
            (0..self.samples.len())
                .filter(|&index| is_test(index, self.samples[index]) == Some(wanted))
                .collect()
        };
        let fitted = self.fit(&side(false))?;
        let mut embed = embedder(fitted.graph2vec.as_ref());
        let tested =
            side(true).into_iter().filter(|&index| self.samples[index].label.usage == Usage::Any);
        let scored = tested.map(|index| {
            let (sample, row) = (self.samples[index], embed(&self.views[index][0].0));
            let checked = sample.trace.coverage().calls;
            let class = if checked { fitted.classifier.predict(&row) } else { 0 };
            Scored { sample, score: checked.then(|| fitted.classifier.score(&row)), class }
        });
        let scored = scored.collect();
        drop(embed);
        Ok(Fold { fitted, scored })
    }

    /// The samples that the recipe uses.
    pub fn samples(&self) -> &[&'a Sample] {
        &self.samples
    }

    fn fit(&self, train: &[usize]) -> Result<Fitted<L::Fitted>, Error> {
        let train: Vec<_> = train
            .iter()
            .map(|&index| (self.samples[index], &self.views[index]))
            .filter(|(sample, _)| sample.trace.coverage().calls)
            .collect();
        let documents = || train.iter().map(|(_, views)| &views[0].0.document);
        let graph2vec = self
            .recipe
            .features
            .graph2vec
            .as_ref()
            .map(|settings| settings.fit(documents()))
            .transpose()?;
        let features = self.recipe.features.extractor(graph2vec.clone())?.names().to_vec();

        let attacks =
            || train.iter().map(|(sample, _)| *sample).filter(|sample| sample.label.attack);
        let class_name = |sample: &'a Sample| {
            sample.label.category.as_deref().filter(|_| self.recipe.by_category).unwrap_or("attack")
        };
        let classes: Vec<_> = ["benign"]
            .into_iter()
            .chain(attacks().map(class_name).collect::<BTreeSet<_>>())
            .map(String::from)
            .collect();
        let mut sizes = HashMap::<_, f64>::default();
        attacks().for_each(|sample| {
            *sizes.entry((&sample.group, sample.label.usage == Usage::Synthetic)).or_default() +=
                1.0
        });

        let (mut data, mut embed) = (Dataset::new(&features), embedder(graph2vec.as_ref()));
        for &(sample, views) in &train {
            let synthetic = sample.label.usage == Usage::Synthetic;
            let (mut class, mut weight) =
                (0, if synthetic { self.recipe.synthetic_weight } else { 1.0 });
            if sample.label.attack {
                class = classes.iter().rposition(|name| name == class_name(sample)).unwrap_or(1);
                weight *= self
                    .recipe
                    .incident_weight
                    .map_or(1.0, |incident| incident / sizes[&(&sample.group, synthetic)].sqrt());
            }
            views
                .iter()
                .try_for_each(|(view, share)| data.push(&embed(view), class, weight * share))?;
        }
        drop(embed);
        let (classifier, transformer) =
            (self.recipe.learner.fit(&data)?, self.recipe.features.transformer.clone());
        Ok(Fitted { classifier, features, classes, graph2vec, transformer })
    }
}

impl<L: Learner<Fitted = txguard_classify::Model> + Serialize> Study<'_, L> {
    /// Fits on everything, with thresholds from the out-of-fold scores of `folds` folds. The
    /// summary is of those scores at those thresholds.
    pub fn train(&self, folds: usize) -> Result<(Model, Summary), Error> {
        let (trial, whole) =
            rayon::join(|| self.cross_validate(folds), || self.hold_out(|_, _| Some(false)));
        let count = |attack, synthetic| {
            self.samples
                .iter()
                .filter(|s| {
                    (s.label.attack, s.label.usage == Usage::Synthetic) == (attack, synthetic)
                })
                .count()
        };
        let Recipe { learner, degrade, incident_weight, synthetic_weight, seed, .. } = self.recipe;
        let training = json!({
            "learner": learner,
            "degrade": degrade,
            "incident_weight": incident_weight,
            "synthetic_weight": synthetic_weight,
            "folds": folds,
            "seed": seed,
            "attacks": count(true, false),
            "reproductions": count(true, true),
            "benign": count(false, false),
            "false_alarms": FALSE_ALARMS,
        });
        let (whole, trial) = (whole?, trial?);
        let thresholds = trial.thresholds();
        Ok((whole.fitted.to_model(thresholds, training), Summary::at(&trial.scored(), thresholds)))
    }
}

/// Completes views' rows with their vectors, inferring each distinct document's once.
fn embedder<'v>(graph2vec: Option<&Graph2Vec>) -> impl FnMut(&'v View) -> Vec<f32> {
    let mut vectors = HashMap::default();
    move |view| match graph2vec {
        Some(model) => [
            &view.row[..],
            vectors.entry(&view.document).or_insert_with(|| model.infer(&view.document)),
        ]
        .concat(),
        None => view.row.clone(),
    }
}

/// Boosts a model further on one's own transactions, such as its false alarms, without the data
/// that it was trained on. Its thresholds stay as they are. `synthetic_weight` is as in a
/// [`Recipe`].
pub fn refine(model: &Model, corpus: &Corpus, synthetic_weight: f64) -> Result<Model, Error> {
    let (extractor, mut data) = (model.extractor([])?, Dataset::new(&model.features));
    for sample in corpus.samples.iter().filter(|sample| sample.trace.coverage().calls) {
        let own_class =
            model.classes.iter().position(|name| Some(name) == sample.label.category.as_ref());
        let class = if sample.label.attack { own_class.unwrap_or(1).max(1) } else { 0 };
        let weight = if sample.label.usage == Usage::Synthetic { synthetic_weight } else { 1.0 };
        if weight > 0.0 {
            data.push(&extractor.row(&Context::new(&sample.trace)), class, 50.0 * weight)?;
        }
    }
    let boosting = Boosting { rounds: 40, depth: 8, min_leaf_weight: 0.01, ..Boosting::default() };
    let training = json!({"base": model.training, "refined_on": data.len(), "learner": boosting});
    Ok(Model { classifier: boosting.resume(&model.classifier, &data)?, training, ..model.clone() })
}
