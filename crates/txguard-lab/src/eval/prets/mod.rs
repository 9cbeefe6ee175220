mod tables;

use std::collections::BTreeMap;

use alloy_primitives::keccak256;
use rayon::prelude::*;
use txguard_classify::{Classifier, Dataset, Learner, RandomForest, split};
use txguard_detect::{Context, FeatureSet, features::Motifs};
use txguard_model::Transformer;
use txguard_trace::Trace;

pub use self::tables::PretsTables;
use self::tables::{Band, Supervised, ZeroShot};
use crate::{Corpus, Error, Sample, Usage, Variation};

/// Known attacks for each category; the last is full supervision.
const SHOTS: [usize; 3] = [10, 30, usize::MAX];

/// As in the authors' code.
const ATTACK_WEIGHT: f64 = 20.0;

/// The least frames of a transaction in each band.
const BANDS: [usize; 2] = [0, 20];

/// The paper's experiments (sections 5.2 to 5.4), split by incident.
///
/// The forests learn from ordinary transactions of the groups that pre-training may have seen, and
/// are tested on those of the groups that pre-training leaves out.
#[derive(Clone, Debug)]
pub struct Prets {
    /// The transformers to compare, by name. The first is also tried untrained.
    pub transformers: Vec<(String, Transformer)>,
    /// A category with fewer attacks is left out.
    pub least_attacks: usize,
    /// How many 80:20 splits of the incidents to pool.
    pub repeats: usize,
    /// The most ordinary transactions of under 20 frames that a forest learns from.
    pub most_small: usize,
    /// The forest.
    pub forest: RandomForest,
}

struct Row<'c> {
    sample: &'c Sample,
    trace: Trace,
    class: usize,
    weight: f64,
}

struct Method {
    name: String,
    features: Vec<Vec<f32>>,
    /// Each row's score without labels, and whether it is an outlier.
    unsupervised: Option<Vec<(f64, Option<bool>)>>,
}

/// A test row's place, score and predicted class.
type Outcome = (usize, f64, usize);

impl Prets {
    /// The experiments with ten repeats, as in the paper, which also samples its ordinary rows.
    pub fn new(transformers: Vec<(String, Transformer)>) -> Self {
        let forest = RandomForest { trees: 100, ..RandomForest::default() };
        Self { transformers, least_attacks: 50, repeats: 10, most_small: 4000, forest }
    }

    /// Runs them, on all cores.
    pub fn run(&self, corpus: &Corpus) -> Result<PretsTables, Error> {
        let (categories, rows) = self.rows(corpus)?;
        let methods = self.methods(&rows)?;
        let jobs: Vec<_> = SHOTS
            .iter()
            .flat_map(|&shots| methods.iter().map(move |method| (shots, method)))
            .collect();
        let trials = jobs.par_iter().map(|&(shots, method)| {
            (0..self.repeats)
                .into_par_iter()
                .map(|repeat| self.trial(&rows, method, shots, repeat))
                .collect()
        });
        let trials: Vec<Vec<_>> = trials.collect::<Result<_, Error>>()?;

        let band = |least_frames| {
            let within = |place: usize| rows[place].sample.trace.frames().len() >= least_frames;
            let tested: Vec<_> =
                (0..rows.len()).filter(|&place| within(place) && rows[place].is_tested()).collect();
            let supervised = jobs.iter().zip(&trials).map(|((shots, method), repeats)| {
                let kept = |repeat: &Vec<Outcome>| {
                    repeat.iter().filter(|(place, ..)| within(*place)).copied().collect()
                };
                Supervised::new(
                    method,
                    *shots,
                    &repeats.iter().map(kept).collect::<Vec<_>>(),
                    &rows,
                    categories.len(),
                )
            });
            let attacks = tested.iter().filter(|&&place| rows[place].class > 0).count();
            Band {
                least_frames,
                attacks,
                benign: tested.len() - attacks,
                supervised: supervised.collect(),
                zero_shot: methods
                    .iter()
                    .filter_map(|method| ZeroShot::new(method, &tested, &rows))
                    .collect(),
            }
        };
        let bands = BANDS.map(band).into();
        Ok(PretsTables { categories, bands })
    }

    fn rows<'c>(&self, corpus: &'c Corpus) -> Result<(Vec<String>, Vec<Row<'c>>), Error> {
        let real = |sample: &&Sample| {
            sample.label.usage != Usage::Synthetic && sample.trace.coverage().calls
        };
        let (attacks, mut benign): (Vec<_>, Vec<_>) =
            corpus.samples.iter().filter(real).partition(|sample| sample.label.attack);
        let mut counts = BTreeMap::<_, usize>::new();
        for category in attacks.iter().filter_map(|sample| sample.label.category.as_ref()) {
            *counts.entry(category.clone()).or_default() += 1;
        }
        counts.retain(|_, count| *count >= self.least_attacks);
        let categories: Vec<_> = counts.into_keys().collect();
        let class = |sample: &Sample| {
            categories.iter().position(|name| Some(name) == sample.label.category.as_ref())
        };
        let attacks: Vec<_> =
            attacks.into_iter().filter_map(|sample| Some((sample, 1 + class(sample)?))).collect();

        let held_out = benign.iter().filter(|sample| sample.is_held_out()).count();
        if attacks.is_empty() || held_out == 0 || held_out == benign.len() {
            return Err(Error::TooLittle(
                "it needs a category with enough attacks, and ordinary transactions of several blocks",
            ));
        }
        let is_plenty =
            |sample: &&Sample| !sample.is_held_out() && sample.trace.frames().len() < BANDS[1];
        let mut plenty: Vec<_> = benign.extract_if(.., |sample| is_plenty(sample)).collect();
        plenty.sort_by_cached_key(|sample| lot(sample, 0));
        benign.extend(plenty.into_iter().take(self.most_small));
        // Each ordinary transaction loses what some attack's recording lacks, so that the level
        // of detail says nothing of the label.
        let levelled = benign.par_iter().zip(0..benign.len()).map(|(&sample, turn)| {
            let mut lacks = Variation::shortfalls(&attacks[turn % attacks.len()].0.trace);
            let trace = lacks.try_fold(sample.trace.clone(), |trace, lack| lack.apply(&trace))?;
            Ok(Row { sample, trace, class: 0, weight: 1.0 })
        });
        let mut rows = levelled.collect::<Result<Vec<_>, Error>>()?;
        rows.extend(attacks.iter().map(|&(sample, class)| Row {
            sample,
            trace: sample.trace.clone(),
            class,
            weight: ATTACK_WEIGHT,
        }));
        Ok((categories, rows))
    }

    fn methods(&self, rows: &[Row<'_>]) -> Result<Vec<Method>, Error> {
        let (graphs, motifs): (Vec<_>, Vec<_>) = (rows.par_iter())
            .map(|row| {
                let (context, mut motifs) = (Context::new(&row.trace), Vec::new());
                Motifs::MoneyFlow.extract(&context, &mut motifs);
                (context.hetero().clone(), motifs)
            })
            .unzip();
        let untrained = self
            .transformers
            .first()
            .map(|(_, first)| ("untrained encoder".into(), first.untrained()));
        let mut methods = Vec::new();
        for (name, transformer) in self.transformers.iter().chain(&untrained) {
            let chunks = graphs.par_chunks(4096).map(|graphs| transformer.embed(graphs));
            let embeddings = chunks.collect::<Result<Vec<_>, _>>()?.concat();
            let outlier = |embedding| transformer.anomaly(embedding).map(|score| score > 0.5);
            methods.push(Method {
                name: name.clone(),
                features: embeddings
                    .iter()
                    .map(|one| [&one.vector[..], &[one.error]].concat())
                    .collect(),
                unsupervised: Some(
                    embeddings.iter().map(|one| (one.error.into(), outlier(one))).collect(),
                ),
            });
        }
        let frames = || rows.iter().map(|row| row.trace.frames().len() as f32);
        methods.push(Method {
            name: "frame count".into(),
            features: frames().map(|frames| vec![frames]).collect(),
            unsupervised: Some(frames().map(|frames| (frames.into(), None)).collect()),
        });
        methods.push(Method { name: "MoTS".into(), features: motifs, unsupervised: None });
        Ok(methods)
    }

    fn trial(
        &self,
        rows: &[Row<'_>],
        method: &Method,
        shots: usize,
        repeat: usize,
    ) -> Result<Vec<Outcome>, Error> {
        let mut attacks: Vec<_> = (0..rows.len()).filter(|&place| rows[place].class > 0).collect();
        attacks.sort_by_cached_key(|&place| lot(rows[place].sample, repeat));
        let groups = attacks.iter().map(|&place| (&rows[place].sample.group, rows[place].class));
        let fifths = split::by_group(groups, 5, (repeat / 5) as u64);
        let (mut test, mut train): (Vec<_>, Vec<_>) = (0..rows.len())
            .filter(|&place| rows[place].class == 0)
            .partition(|&place| rows[place].is_tested());
        let mut known = BTreeMap::<_, usize>::new();
        for (place, fifth) in attacks.into_iter().zip(fifths) {
            let known = known.entry(rows[place].class).or_default();
            if fifth == repeat % 5 {
                test.extend(rows[place].is_tested().then_some(place));
            } else if *known < shots {
                *known += 1;
                train.push(place);
            }
        }

        let mut data = Dataset::new((0..method.features[0].len()).map(|column| column.to_string()));
        for place in train {
            data.push(&method.features[place], rows[place].class, rows[place].weight)?;
        }
        let forest = RandomForest { seed: repeat as u64, ..self.forest }.fit(&data)?;
        let outcome = |place: usize| {
            let scores = forest.scores(&method.features[place]);
            let likeliest =
                (0..scores.len()).rev().max_by(|&a, &b| scores[a].total_cmp(&scores[b]));
            (place, 1.0 - scores[0], likeliest.unwrap_or(0))
        };
        Ok(test.into_iter().map(outcome).collect())
    }
}

/// A random order that does not depend on the order of the input.
fn lot(sample: &Sample, seed: usize) -> impl Ord + use<> {
    keccak256(format!("{seed} {:?}", crate::labels::key(sample.trace.tx())))
}

impl Row<'_> {
    fn is_tested(&self) -> bool {
        if self.class > 0 {
            self.sample.label.usage == Usage::Any
        } else {
            self.sample.is_held_out()
        }
    }
}
