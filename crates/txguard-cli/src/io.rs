//! Standard error, and whole files.

use std::{
    fmt::Display,
    io::{self, Read, Write},
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use txguard::trace::files;

/// Writes a line to standard error. Unlike `eprintln!`, it survives a closed one.
pub(crate) fn say(message: impl Display) {
    writeln!(io::stderr(), "{message}").ok();
}

pub(crate) fn complain(error: impl Display) {
    say(format_args!("error: {error}"));
}

/// Whether the reader of our output has gone, as `head` does.
pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    #[cfg(feature = "lab")]
    if let Some(txguard::lab::Error::Write(error)) = error.downcast_ref() {
        return error.kind() == io::ErrorKind::BrokenPipe;
    }
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// A bar over `size` bytes, or a spinner. It shows only on a terminal.
pub(crate) fn progress(size: Option<u64>) -> ProgressBar {
    let template = if size.is_some() {
        "{wide_bar} {percent}% {msg} ({eta} left)"
    } else {
        "{spinner} {msg} ({elapsed})"
    };
    let bar = size.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.set_style(
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
    );
    bar
}

/// A bar over a number of blocks or transactions.
#[cfg(feature = "rpc")]
pub(crate) fn counting(total: u64) -> ProgressBar {
    progress(Some(total)).with_message(format!("of {total}"))
}

/// Runs `work` under a spinner.
#[cfg(feature = "lab")]
pub(crate) fn while_showing<T>(message: &'static str, work: impl FnOnce() -> T) -> T {
    let spinner = progress(None).with_message(message);
    spinner.enable_steady_tick(SHORT);
    let result = work();
    spinner.finish_and_clear();
    result
}

/// Work that is done sooner shows no progress.
pub(crate) const SHORT: Duration = Duration::from_millis(250);

pub(crate) fn read_text(path: &Path) -> Result<String> {
    let mut text = String::new();
    let read = match path == "-" {
        true => files::decode(io::stdin()).and_then(|mut input| input.read_to_string(&mut text)),
        false => files::open(path).and_then(|mut file| file.read_to_string(&mut text)),
    };
    read.with_context(|| path.display().to_string()).map(|_| text)
}

pub(crate) fn write_whole(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    files::replace(path, contents).with_context(|| format!("cannot write {}", path.display()))
}
