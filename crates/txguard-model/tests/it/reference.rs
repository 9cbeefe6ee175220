//! Against PyTorch Geometric's and transformers' own results, which are in `tests/reference`.
//!
//! `benches/encoders.py --make` writes the encoders there. For the rest, run these tests with
//! `RENEW=1`, and then `benches/prets.py` on that folder.

use std::fs;

use safetensors::SafeTensors;
use serde_json::{Value, json};
use txguard_model::{
    Device, Transformer,
    pretrain::{Pair, Run, Trainer},
};

use crate::{TINY, assert_close, encoder, examples, graphs, path};

/// `.ci/torch` runs these tests with libtorch too.
const DEVICES: &[Device] = &[
    Device::Cpu,
    #[cfg(feature = "tch")]
    Device::LibTorch,
];

#[test]
fn outputs_and_gradients_are_those_of_pytorch_geometric() {
    let file = |name| path("tests/reference").join(name);
    let comments: Vec<_> = (0..48_u8).map(|n| f32::from(n % 7) - f32::from(n % 5)).collect();
    let pair = |(place, graph)| Pair {
        graph,
        comment: comments.chunks(8).nth(place).filter(|_| place != 4),
    };
    let pairs: Vec<_> = graphs().into_iter().enumerate().map(pair).collect();
    if std::env::var("RENEW").is_ok() {
        let folder = tempfile::tempdir().unwrap();
        let trained = Run::new(&examples(folder.path()), TINY).train(drop).unwrap();
        fs::write(file("weights.safetensors"), trained.to_bytes().unwrap()).unwrap();
        let mut batch: Vec<Value> = pairs.iter().map(|pair| pair.graph.to_pyg()).collect();
        batch
            .iter_mut()
            .zip(&pairs)
            .for_each(|(graph, pair)| graph["comment"] = json!(pair.comment));
        fs::write(file("batch.json"), json!(batch).to_string()).unwrap();
    }

    let reference = fs::read(file("reference.safetensors")).unwrap();
    let reference = SafeTensors::deserialize(&reference).unwrap();
    let check = |name: &str, ours: &[f32]| {
        let theirs = reference.tensor(name).unwrap().data().as_chunks().0.iter();
        assert_close(ours, &theirs.copied().map(f32::from_le_bytes).collect::<Vec<_>>(), name);
    };
    for &device in DEVICES {
        let transformer =
            Transformer::from_bytes(&fs::read(file("weights.safetensors")).unwrap(), device)
                .unwrap();
        let embeddings = transformer.embed(pairs.iter().map(|pair| &pair.graph)).unwrap();
        check(
            "embeddings",
            &embeddings.iter().flat_map(|one| one.vector.clone()).collect::<Vec<_>>(),
        );
        check("errors", &embeddings.iter().map(|one| one.error).collect::<Vec<_>>());

        let trainer = Trainer::from_weights(&transformer, device).unwrap();
        let (losses, gradients) = trainer.gradients(&trainer.prepare(&pairs).unwrap()).unwrap();
        check("losses", &[losses.reconstruction, losses.summary, losses.contrast]);
        gradients.iter().for_each(|(name, gradient)| check(name, gradient));
        assert_eq!(gradients.len() + 3, reference.len());
    }
}

#[test]
fn both_encoders_give_the_vectors_of_transformers() {
    for (name, &device) in DEVICES.iter().flat_map(|device| [("bert", device), ("roberta", device)])
    {
        let reference = fs::read(path(&format!("tests/reference/{name}/reference.json"))).unwrap();
        let (texts, vectors): (Vec<String>, Vec<Vec<f32>>) =
            serde_json::from_slice(&reference).unwrap();
        let encoder = encoder(name, device);
        let ours: Vec<_> = texts.iter().flat_map(|text| encoder.embed(text).unwrap()).collect();
        assert_close(&ours, &vectors.concat(), name);
    }
}

#[test]
fn a_device_that_is_not_there_is_an_error() {
    let error =
        Transformer::from_bytes(Transformer::SHIPPED, "cuda:99".parse().unwrap()).unwrap_err();
    assert!(error.to_string().starts_with("cannot use the device cuda:99: "), "{error}");
}
