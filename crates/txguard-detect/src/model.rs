use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use txguard_graph2vec::Graph2Vec;

use crate::{
    Context, Error, FeatureSet, Thresholds,
    features::{Embedding, Evidence, Motifs, Statistics},
};

/// A model file: a classifier, the features that it reads, and how it was trained.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    /// The name of each column that the classifier reads.
    pub features: Vec<String>,
    /// The name of each class, the ordinary one first.
    pub classes: Vec<String>,
    /// The classifier's own scores at which the verdicts begin.
    pub thresholds: Thresholds,
    /// The settings and data that made it, for the record.
    pub training: serde_json::Value,
    /// The embedding behind the `graph2vec_` features, if it uses them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub graph2vec: Option<Graph2Vec>,
    /// The weights behind the `transformer_` features, if it uses them, in base64.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transformer: Option<String>,
    /// The fitted classifier.
    pub classifier: txguard_classify::Model,
}

impl Model {
    /// The version of the format that [`to_json`](Self::to_json) writes.
    pub const FORMAT: u64 = 1;

    /// The model of the default `exploit` detector, as its file.
    pub const SHIPPED: &str = include_str!("../models/exploit.json");

    /// Reads a model file.
    pub fn from_json(json: &str) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Header {
            format: u64,
        }
        let json = json.trim_start_matches('\u{feff}');
        let Header { format } = serde_json::from_str(json)?;
        if format > Self::FORMAT {
            return Err(Error::Format { found: format });
        }
        Ok(serde_json::from_str(json)?)
    }

    /// Writes a model file.
    pub fn to_json(&self) -> Result<String, Error> {
        #[derive(Serialize)]
        struct File<'m> {
            format: u64,
            #[serde(flatten)]
            model: &'m Model,
        }
        Ok(serde_json::to_string(&File { format: Self::FORMAT, model: self })? + "\n")
    }

    /// Finds the model's features by name, in `own` sets first and then in the built-in ones.
    pub fn extractor(
        &self,
        own: impl IntoIterator<Item = Arc<dyn FeatureSet>>,
    ) -> Result<Extractor, Error> {
        let builtin: [Arc<dyn FeatureSet>; 4] = [
            Arc::new(Evidence),
            Arc::new(Motifs::Xteg),
            Arc::new(Motifs::MoneyFlow),
            Arc::new(Statistics::default()),
        ];
        let embedding = self.graph2vec.clone().map(|model| Arc::new(Embedding(model)) as _);
        let transformer = self.transformer.as_deref().map(pretrained).transpose()?;
        Extractor::select(
            own.into_iter().chain(builtin).chain(embedding).chain(transformer),
            &self.features,
        )
    }
}

#[cfg(feature = "transformer")]
fn pretrained(weights: &str) -> Result<Arc<dyn FeatureSet>, Error> {
    Ok(Arc::new(crate::features::Pretrained::decode(weights)?))
}

#[cfg(not(feature = "transformer"))]
fn pretrained(_: &str) -> Result<Arc<dyn FeatureSet>, Error> {
    Err(Error::NO_TRANSFORMER)
}

/// Computes chosen features of several [`FeatureSet`]s as one row.
#[derive(Clone)]
pub struct Extractor {
    /// Only those that have a chosen feature, with their widths.
    sets: Vec<(Arc<dyn FeatureSet>, usize)>,
    /// Each chosen feature's place among all those of `sets`.
    places: Vec<usize>,
    names: Vec<String>,
}

impl Extractor {
    /// All the features of `sets`.
    pub fn all(sets: &[Arc<dyn FeatureSet>]) -> Result<Self, Error> {
        let names: Vec<_> = sets.iter().flat_map(|set| set.names()).collect();
        if names.iter().collect::<foldhash::HashSet<_>>().len() < names.len() {
            return Err(Error::Setting("two features have the same name"));
        }
        Self::select(sets.iter().cloned(), &names)
    }

    fn select(
        sets: impl Iterator<Item = Arc<dyn FeatureSet>>,
        names: &[String],
    ) -> Result<Self, Error> {
        let (mut used, mut places, mut start) = (Vec::new(), vec![None; names.len()], 0);
        for set in sets {
            let offered: foldhash::HashMap<_, _> = set.names().into_iter().zip(start..).collect();
            let unplaced = places.iter_mut().zip(names).filter(|(place, _)| place.is_none());
            if unplaced
                .filter_map(|(place, name)| offered.get(name).map(|&at| *place = Some(at)))
                .count()
                > 0
            {
                let width = set.names().len();
                used.push((set, width));
                start += width;
            }
        }
        let places = places
            .into_iter()
            .zip(names)
            .map(|(place, name)| place.ok_or_else(|| Error::MissingFeature(name.clone())));
        Ok(Self { sets: used, places: places.collect::<Result<_, _>>()?, names: names.into() })
    }

    /// The names of a row's columns.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// One transaction's row. What a set could not compute is not a number.
    pub fn row(&self, context: &Context<'_>) -> Vec<f32> {
        let mut all = Vec::with_capacity(self.places.len());
        for (set, width) in &self.sets {
            let end = all.len() + width;
            set.extract(context, &mut all);
            // A set that miscounts must not shift the others' columns.
            all.resize(end, f32::NAN);
        }
        self.places.iter().map(|&place| all[place]).collect()
    }
}

impl fmt::Debug for Extractor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Extractor").field(&self.names).finish()
    }
}
