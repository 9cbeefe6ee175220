//! Pre-training: transactions become [`Examples`] on disk once, and a [`Run`] streams them.

mod bert;
mod examples;
mod run;
mod sampler;
mod text;
mod trainer;

pub use self::{
    examples::{Example, Examples, Writer},
    run::{Progress, Run},
    text::{EncoderSource, TextEncoder},
    trainer::{Losses, Pair, Prepared, Trainer},
};
