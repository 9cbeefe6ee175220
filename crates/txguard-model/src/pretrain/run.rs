//! The training loop, with its log and its checkpoints.

use std::{
    fs::{self, File},
    io::{Seek, Write},
    path::PathBuf,
    sync::mpsc::sync_channel,
    thread,
    time::{Duration, Instant},
};

use alloy_primitives::keccak256;
use serde::{Deserialize, Serialize};
use serde_json::json;
use txguard_trace::files::replace;

use super::{Examples, Losses, Prepared, Trainer, examples::decode, sampler::Sampler};
use crate::{
    Device, Error, Settings, Transformer, file::Tensors, in_file, outliers::Outliers,
    transformer::Header,
};

/// The outlier detector is fitted to at most so many examples, evenly spread.
const MOST_ERRORS: usize = 100_000;

/// One pre-training. It keeps a checkpoint and `loss.csv` in a [folder](Self::folder) of its own,
/// and resumes from there with the result that it would have had without the break.
#[derive(Debug)]
pub struct Run<'e> {
    /// What to learn from.
    pub examples: &'e Examples,
    /// How.
    pub settings: Settings,
    /// Where.
    pub device: Device,
    /// The most work that a kill can lose.
    pub checkpoint_every: Duration,
}

/// Where a run is, after a step.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// How many epochs are done, with a fraction.
    pub epochs: f64,
    /// That step's losses.
    pub losses: Losses,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Position {
    epoch: usize,
    /// Of that epoch.
    batches: usize,
    /// Of all epochs.
    steps: usize,
    log_bytes: u64,
}

impl<'e> Run<'e> {
    /// A run on the processor, with a checkpoint every minute.
    pub fn new(examples: &'e Examples, settings: Settings) -> Self {
        Self { examples, settings, device: Device::Cpu, checkpoint_every: Duration::from_secs(60) }
    }

    /// Its folder, among the examples. The name follows from all that decides the weights but the
    /// number of epochs, so a finished run can be taken further.
    pub fn folder(&self) -> PathBuf {
        let all = json!([Settings { epochs: 0, ..self.settings }, self.examples.description()]);
        self.examples
            .folder()
            .join(format!("run-{:.8}", format!("{:x}", keccak256(all.to_string()))))
    }

    /// Trains, and then fits the outlier detector.
    pub fn train(&self, mut on_step: impl FnMut(Progress)) -> Result<Transformer, Error> {
        let (mut trainer, mut at) = self.resume()?;
        let log_path = self.folder().join("loss.csv");
        let mut log = in_file(&log_path, |path| {
            let mut log = File::options().create(true).append(true).open(path)?;
            // The steps after the checkpoint will be taken again.
            log.set_len(at.log_bytes.min(log.metadata()?.len()))?;
            if log.metadata()?.len() == 0 {
                writeln!(log, "step,epoch,reconstruction,summary,contrast")?;
            }
            Ok(log)
        })?;

        let (Position { epoch: first, batches: skipped, .. }, mut saved) = (at, Instant::now());
        let (vocabulary, device) = (&self.examples.vocabulary, trainer.parts.device.clone());
        thread::scope(|scope| {
            let (sender, batches) = sync_channel(2);
            // Batches are laid out while the device works.
            scope.spawn(move || {
                for epoch in first..self.settings.epochs {
                    let mut sampler = Sampler::new(self.examples, self.settings, epoch);
                    sampler.by_ref().take(if epoch == first { skipped } else { 0 }).for_each(drop);
                    while let Some(pairs) = sampler.next() {
                        let batch =
                            pairs.and_then(|pairs| Prepared::new(&pairs, vocabulary, &device));
                        sender.send((epoch, sampler.done(), batch)).ok()?;
                    }
                }
                Some(())
            });
            for (epoch, done, batch) in batches {
                let losses @ Losses { reconstruction, summary, contrast } =
                    trainer.step(&batch?)?;
                at.batches = if epoch == at.epoch { at.batches + 1 } else { 1 };
                (at.epoch, at.steps) = (epoch, at.steps + 1);
                at.log_bytes = in_file(&log_path, |_| {
                    let line = format!(
                        "{},{},{reconstruction},{summary},{contrast}\n",
                        at.steps,
                        epoch + 1
                    );
                    Ok(log.write_all(line.as_bytes()).and_then(|()| log.stream_position())?)
                })?;
                if saved.elapsed() >= self.checkpoint_every {
                    self.save(&trainer, at)?;
                    saved = Instant::now();
                }
                on_step(Progress { epochs: epoch as f64 + done, losses });
            }
            Ok::<_, Error>(())
        })?;
        if at.steps == 0 {
            return Err(Error::Setting(
                "pre-training needs an epoch, and calls of two different functions",
            ));
        }
        self.save(&trainer, Position { epoch: self.settings.epochs, batches: 0, ..at })?;

        let errors = self.errors(&trainer.transformer()?)?;
        let outliers = Outliers::fit(errors, self.settings.seed).map_err(Error::damaged)?;
        trainer.parts.card.outliers = Some(outliers);
        trainer.transformer()
    }

    fn checkpoint(&self) -> PathBuf {
        self.folder().join("checkpoint.safetensors")
    }

    fn save(&self, trainer: &Trainer, at: Position) -> Result<(), Error> {
        let (tensors, header) = trainer.store();
        in_file(&self.checkpoint(), |path| Ok(replace(path, tensors.save(&(header, at))?)?))
    }

    fn resume(&self) -> Result<(Trainer, Position), Error> {
        let fresh = Trainer::new(self.examples, self.settings, self.device)?;
        in_file(&self.folder(), |folder| Ok(fs::create_dir_all(folder)?))?;
        if !self.checkpoint().exists() {
            return Ok((fresh, Position::default()));
        }
        in_file(&self.checkpoint(), |path| {
            let (tensors, (header, at)): (_, (Header, Position)) = Tensors::load(&fs::read(path)?)?;
            if (at.epoch, at.batches) > (self.settings.epochs, 0) {
                return Err("it is past the epochs asked for: remove it to start again".into());
            }
            let mut trainer = Trainer::restore(tensors, header, at.steps, self.device)?;
            trainer.parts.card.settings.epochs = self.settings.epochs;
            Ok((trainer, at))
        })
    }

    /// The reconstruction errors of the examples, at their natural frequencies.
    fn errors(&self, transformer: &Transformer) -> Result<Vec<f32>, Error> {
        let mut errors = Vec::new();
        let mut chosen =
            (0..self.examples.len().div_ceil(MOST_ERRORS).max(1)).map(|turn| turn == 0).cycle();
        for shard in 0..self.examples.shards() {
            let mut graphs = Vec::new();
            self.examples.read(shard, |stored| {
                graphs.extend(chosen.next().filter(|&chosen| chosen).map(|_| decode(stored.graph)));
            })?;
            let graphs = graphs.into_iter().collect::<Result<Vec<_>, _>>()?;
            let fitting = graphs.iter().filter(|graph| graph.size() <= transformer.limit());
            errors.extend(transformer.embed(fitting)?.iter().map(|embedding| embedding.error));
        }
        Ok(errors)
    }
}
