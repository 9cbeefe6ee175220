//! `txguard pretrain`, and `txguard eval prets`.

use std::{
    io::{self, Write},
    num::NonZero,
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use serde_json::json;
use txguard::{
    lab::{Labels, eval::Prets, pretraining::Pretraining},
    model::{
        Device, Settings, Transformer,
        pretrain::{EncoderSource, Examples, Run, TextEncoder, Writer},
    },
    trace::files::Inputs,
};

use crate::{
    Status,
    io::{complain, progress, say, while_showing},
    output,
    research::Labelled,
    settings::{GraphNames, LimitsFile, Weights},
};

#[derive(Clone, Copy, ValueEnum)]
enum Preset {
    /// That of the shipped weights, with all-MiniLM-L6-v2
    Small,
    /// 6 blocks of 384, with CodeBERT
    Paper,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Loss {
    Reconstruction,
    Summary,
    Contrast,
}

impl Loss {
    fn remove(self, settings: Settings) -> Settings {
        match self {
            Self::Reconstruction => Settings { reconstruction: 0.0, ..settings },
            Self::Summary => Settings { summary: 0.0, ..settings },
            Self::Contrast => Settings { contrast: 0.0, ..settings },
        }
    }
}

#[derive(Args)]
pub(crate) struct Pretrain {
    /// Ordinary transactions, as for `scan`. Without them, the examples already in --work are used
    #[arg(value_name = "PATH", requires = "comments")]
    paths: Vec<PathBuf>,
    /// Where to write the weights
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// A folder for the examples, checkpoints and loss logs. The same command resumes from it [default: OUT.work]
    #[arg(long, value_name = "FOLDER")]
    work: Option<PathBuf>,
    /// Functions' comments: a table with `signature` and `comment`, or solc's or Sourcify's metadata
    #[arg(long, value_name = "PATH", requires = "paths")]
    comments: Vec<PathBuf>,
    #[command(flatten)]
    names: GraphNames,
    #[command(flatten)]
    limits: LimitsFile,
    /// Leave out the attacks in this CSV, and the blocks that `eval prets` tests on
    #[arg(long, value_name = "FILE", requires = "paths")]
    labels: Option<PathBuf>,
    #[arg(long, default_value = "small")]
    preset: Preset,
    /// A BERT or RoBERTa model in place of the preset's: a folder, or a name on the Hugging Face hub
    #[arg(long, value_name = "NAME", requires = "paths")]
    encoder: Option<String>,
    /// Passes over the examples [default: the preset's]
    #[arg(long, value_name = "N")]
    epochs: Option<NonZero<usize>>,
    /// Fixes the first weights and the batches [default: the preset's]
    #[arg(long)]
    seed: Option<u64>,
    /// Train without this loss
    #[arg(long, value_name = "LOSS")]
    without: Option<Loss>,
    /// cpu, or in a build with the `tch` feature libtorch, cuda or cuda:N
    #[arg(long, default_value = "cpu")]
    device: Device,
    /// The time between checkpoints
    #[arg(long, default_value_t = 60, value_name = "SECONDS")]
    checkpoint_every: u64,
    /// Threads that read transactions [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
    /// Settings in place of the preset's, in TOML
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
}

impl Pretrain {
    pub(crate) fn run(self) -> Result<Status> {
        let (sources, others) = (
            [&self.paths[..], &self.comments].concat(),
            [&self.labels, &self.settings, &self.limits.config],
        );
        let others = others.into_iter().flatten().cloned().chain(self.names.files());
        output::check([&self.out], Inputs::new(sources).files().chain(others))?;

        let (mut settings, encoder) = match self.preset {
            Preset::Small => (Settings::SMALL, EncoderSource::SMALL),
            Preset::Paper => (Settings::PAPER, EncoderSource::PAPER),
        };
        if let Some(path) = &self.settings {
            settings = toml::from_str(&crate::io::read_text(path)?)
                .with_context(|| path.display().to_string())?;
        }
        settings.epochs = self.epochs.map_or(settings.epochs, usize::from);
        settings.seed = self.seed.unwrap_or(settings.seed);
        let settings = self.without.map_or(settings, |loss| loss.remove(settings));

        let device = self.device.check()?;
        let work = self.work.clone().unwrap_or_else(|| self.out.with_added_extension("work"));
        let (examples, status) = match self.paths.is_empty() {
            true => (Examples::open(&work)?, Status::Done),
            false => self
                .examples(&work, &EncoderSource::new(self.encoder.as_deref().unwrap_or(encoder)))?,
        };
        let checkpoint_every = Duration::from_secs(self.checkpoint_every);
        let transformer = train(&Run { examples: &examples, settings, device, checkpoint_every })?;
        output::write(Some(&self.out), || Ok(transformer.to_bytes()?)).map(|()| status)
    }

    fn examples(
        &self,
        work: &std::path::Path,
        encoder: &EncoderSource,
    ) -> Result<(Examples, Status)> {
        let mut inputs = Inputs::new(&self.paths);
        inputs.threads = self.threads.unwrap_or(inputs.threads);
        inputs.reader.limits = self.limits.read()?;
        crate::settings::replay_in_detail(&mut inputs);
        let mut pretraining = Pretraining {
            names: self.names.read()?,
            labels: self.labels.as_ref().map(Labels::open).transpose()?,
            ..Pretraining::default()
        };
        for path in &self.comments {
            ensure!(
                pretraining.comments.read(path)? > 0,
                "{}: found no comment in it",
                path.display()
            );
        }

        let files = [
            &self.paths[..],
            &self.comments,
            &self.names.files(),
            self.labels.as_slice(),
            self.limits.config.as_slice(),
        ]
        .concat();
        let origin = pretraining.origin(&files)?;
        let earlier = Examples::open(work).ok().filter(|_| inputs.size().is_some());
        if let Some(examples) = earlier.filter(|examples| examples.came_from(encoder, &origin)) {
            return Ok((examples, Status::Done));
        }
        let encoder =
            while_showing("loading the text encoder", || TextEncoder::load(encoder, self.device))?;
        let (mut writer, mut status) = (Writer::new(work, encoder, origin)?, Status::Done);
        let bar = progress(inputs.size()).with_message("building graphs");
        let on_error = |error| {
            bar.suspend(|| complain(error));
            status = Status::Unreadable;
        };
        pretraining
            .write(&inputs, &mut writer, on_error, || bar.set_position(inputs.bytes_read()))?;
        bar.finish_and_clear();
        Ok((while_showing("embedding names", || writer.finish())?, status))
    }
}

fn train(run: &Run<'_>) -> Result<Transformer> {
    say(format_args!("the checkpoint and the loss log are in {}", run.folder().display()));
    let bar = progress(Some((run.settings.epochs as u64).saturating_mul(1000)));
    let transformer = run.train(|step| {
        let losses = step.losses;
        bar.set_position((1000.0 * step.epochs) as u64);
        bar.set_message(format!("TXR {:.3}, TCC {:.3}", losses.reconstruction, losses.contrast));
    });
    bar.finish_and_clear();
    Ok(transformer?)
}

#[derive(Args)]
pub(crate) struct Eval {
    #[command(flatten)]
    data: Labelled,
    #[command(flatten)]
    weights: Weights,
    /// The folder that those weights were pre-trained in. They are pre-trained there again without each loss
    #[arg(long, value_name = "FOLDER")]
    ablate: Option<PathBuf>,
    /// How many 80:20 splits of the incidents to pool
    #[arg(long, default_value = "10", value_name = "N")]
    repeats: NonZero<usize>,
    /// Leave out the categories with fewer attacks
    #[arg(long, default_value_t = 50, value_name = "N")]
    least_attacks: usize,
    /// Print JSON instead of tables
    #[arg(long)]
    json: bool,
}

impl Eval {
    pub(crate) fn run(self) -> Result<Status> {
        let transformer = self.weights.load()?;
        if transformer.data()["origin"]["held-out"] != true {
            say(
                "note: these weights were pre-trained without --labels, so they may have seen the test rows",
            );
        }
        let mut transformers = vec![("PreTS".into(), transformer.clone())];
        if let Some(work) = &self.ablate {
            let examples = Examples::open(work)?;
            ensure!(
                examples.description() == *transformer.data(),
                "{}: the weights were pre-trained on other examples",
                work.display()
            );
            for (name, loss) in [
                ("TXR", Loss::Reconstruction),
                ("the summary", Loss::Summary),
                ("TCC", Loss::Contrast),
            ] {
                let run = Run::new(&examples, loss.remove(transformer.settings()));
                if run.settings != transformer.settings() {
                    transformers.push((
                        format!("without {name}"),
                        train(&Run { device: self.weights.device, ..run })?,
                    ));
                }
            }
        }
        let (corpus, status) = self.data.corpus()?;
        let prets = Prets {
            repeats: self.repeats.get(),
            least_attacks: self.least_attacks,
            ..Prets::new(transformers)
        };
        let (tables, mut out) = (while_showing("training", || prets.run(&corpus))?, io::stdout());
        if self.json { writeln!(out, "{}", json!(tables)) } else { write!(out, "{tables}") }?;
        Ok(status)
    }
}
