use std::{fs, panic, time::Duration};

use txguard_model::{Settings, Transformer, pretrain::Run};

use crate::{TINY, assert_close, examples, graphs};

#[test]
fn a_graph_s_embedding_does_not_depend_on_its_batch() {
    let (transformer, graphs) = (Transformer::shipped().unwrap(), graphs());
    for (graph, together) in graphs.iter().zip(transformer.embed(&graphs).unwrap()) {
        let alone = &transformer.embed([graph]).unwrap()[0];
        assert_close(&alone.vector, &together.vector, "the vector");
        assert_close(&[alone.error], &[together.error], "the error");
    }
}

#[test]
fn no_batch_repeats_a_comment_and_epochs_differ() {
    let folder = tempfile::tempdir().unwrap();
    let examples = examples(folder.path());
    let epoch = |epoch| -> Vec<Vec<_>> {
        let batches = examples.batches(TINY, epoch).unwrap();
        batches.map(|pairs| pairs.unwrap().iter().map(|pair| pair.comment).collect()).collect()
    };
    assert!(epoch(0).len() > 10 && epoch(0) == epoch(0) && epoch(0) != epoch(1));
    for batch in epoch(0) {
        assert!((1..batch.len()).all(|place| !batch[..place].contains(&batch[place])));
    }
}

#[test]
fn training_lowers_every_loss() {
    let (folder, mut losses) = (tempfile::tempdir().unwrap(), Vec::new());
    let (examples, settings) =
        (examples(folder.path()), Settings { epochs: 30, batch: 6, summary: 1.0, ..TINY });
    Run::new(&examples, settings).train(|step| losses.push(step.losses)).unwrap();
    let (first, last) = (losses[0], losses[losses.len() - 1]);
    assert!(last.reconstruction < first.reconstruction / 10.0, "{first:?} to {last:?}");
    assert!(last.summary < first.summary / 2.0, "{first:?} to {last:?}");
    // Guessing among the five comments would give ln 5.
    assert!(last.contrast < 5_f32.ln() / 3.0, "{last:?}");
}

#[test]
fn a_broken_off_run_ends_as_a_whole_one_does() {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let [whole, broken] = folders.each_ref().map(|folder| examples(folder.path()));
    let outcome = |run: &Run<'_>| {
        let mut steps = 0;
        let weights = run.train(|_| steps += 1).unwrap().to_bytes().unwrap();
        (steps, weights, fs::read_to_string(run.folder().join("loss.csv")).unwrap())
    };
    let (steps, weights, log) = outcome(&Run::new(&whole, TINY));

    // One epoch; five steps with checkpoints; two that are logged and lost.
    Run::new(&broken, Settings { epochs: 1, ..TINY }).train(drop).unwrap();
    for (seconds, mut left) in [(0, 5), (1000, 2)] {
        let run = Run { checkpoint_every: Duration::from_secs(seconds), ..Run::new(&broken, TINY) };
        let stop = |_| {
            left -= 1;
            assert!(left > 0);
        };
        panic::catch_unwind(panic::AssertUnwindSafe(|| run.train(stop))).unwrap_err();
    }
    let resumed = outcome(&Run::new(&broken, TINY));
    assert!(resumed.0 < steps - 15, "{} of {steps} steps were taken again", resumed.0);
    assert_eq!(resumed.2, log);
    assert!(resumed.1 == weights);

    let error = Run::new(&broken, Settings { epochs: 2, ..TINY }).train(drop).unwrap_err();
    assert!(error.to_string().contains("past the epochs asked for"), "{error}");
}
