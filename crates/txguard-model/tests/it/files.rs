use std::fs;

use txguard_model::{Device, Error, Transformer, pretrain::Run};
use txguard_trace::{Address, CallKind, Trace, TraceBuilder};

use crate::{TINY, examples, graph, graphs, path};

#[test]
fn weights_come_back_as_they_were_saved() {
    assert!(Transformer::shipped().unwrap().to_bytes().unwrap() == Transformer::SHIPPED);
}

#[test]
fn damaged_or_later_weights_are_refused_by_name() {
    let whole = fs::read(path("tests/reference/weights.safetensors")).unwrap();
    let refusal = |from: &str, to: &str| {
        let mut bytes = whole.clone();
        let start = bytes.windows(from.len()).position(|part| part == from.as_bytes()).unwrap();
        bytes[start..][..to.len()].copy_from_slice(to.as_bytes());
        Transformer::from_bytes(&bytes, Device::Cpu).unwrap_err().to_string()
    };
    assert!(refusal(r#"format\":1"#, r#"format\":7"#).contains("has format 7"));
    assert!(refusal(r#"heads\":2"#, r#"heads\":3"#).contains("heads divide"));
    assert!(refusal("blocks.1.key", "blocks.1.kex").contains("\"blocks.1.key.weight\" is missing"));
    assert!(Transformer::from_bytes(&whole[..whole.len() - 1], Device::Cpu).is_err());
}

#[test]
fn a_damaged_shard_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let (examples, shard) = (examples(folder.path()), folder.path().join("graphs-00000.zst"));
    let mut bytes = fs::read(&shard).unwrap();
    bytes[200] ^= 1;
    fs::write(shard, bytes).unwrap();
    assert!(
        Run::new(&examples, TINY).train(drop).unwrap_err().to_string().contains("graphs-00000.zst")
    );
}

#[test]
fn a_graph_without_edges_is_embedded_and_one_past_the_limit_is_refused() {
    let transformer = Transformer::shipped().unwrap();
    assert_eq!(transformer.embed([&graph(&Trace::default()), &graphs()[0]]).unwrap().len(), 2);
    assert_eq!(transformer.embed([&graph(&Trace::default())]).unwrap()[0].vector.len(), 64);

    let mut builder = TraceBuilder::default();
    builder.enter(CallKind::Call).unwrap();
    for callee in 0..transformer.limit() / 2 {
        builder
            .enter(CallKind::Call)
            .unwrap()
            .to(Address::right_padding_from(&(callee + 1).to_le_bytes()));
        builder.exit().unwrap();
    }
    builder.exit().unwrap();
    assert!(matches!(
        transformer.embed([&graph(&builder.finish().unwrap())]),
        Err(Error::TooLarge { .. })
    ));
}
