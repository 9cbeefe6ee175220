use foldhash::HashMap;

/// The text encoder's vectors of single words. A name's vector is the mean of its known words',
/// so inference needs no encoder, and takes names that pre-training never saw.
#[derive(Clone, Debug)]
pub(crate) struct Vocabulary {
    pub(crate) words: Vec<String>,
    /// One row for each word.
    pub(crate) vectors: Vec<f32>,
    pub(crate) width: usize,
    places: HashMap<String, usize>,
}

impl Vocabulary {
    pub(crate) fn new(words: Vec<String>, vectors: Vec<f32>, width: usize) -> Self {
        let places = words.iter().cloned().zip(0..).collect();
        Self { words, vectors, width, places }
    }

    /// Appends a name's vector, which is zero if none of its words is known.
    pub(crate) fn embed(&self, name: &str, into: &mut Vec<f32>) {
        let known = || name.split(' ').filter_map(|word| self.places.get(word));
        let (start, share) = (into.len(), (known().count() as f32).recip());
        into.resize(start + self.width, 0.0);
        for vector in known().filter_map(|&place| self.vectors.chunks(self.width).nth(place)) {
            into[start..].iter_mut().zip(vector).for_each(|(sum, value)| *sum += share * value);
        }
    }
}
