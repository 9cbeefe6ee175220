//! The files that flags name for results. `-` is standard output.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use crate::io::write_whole;

/// Fails, before any work is done, if an output cannot be written, or would replace an input or
/// another output.
pub(crate) fn check<'p>(
    outputs: impl IntoIterator<Item = &'p PathBuf>,
    inputs: impl IntoIterator<Item = PathBuf>,
) -> Result<()> {
    let mut places = Vec::new();
    for path in outputs {
        let place = place(path).with_context(|| format!("cannot write {}", path.display()))?;
        ensure!(
            place.is_none() || !places.contains(&place),
            "{} is named for two outputs",
            path.display()
        );
        places.push(place);
    }
    if !places.iter().flatten().any(|place| place.is_file()) {
        return Ok(());
    }
    for input in inputs {
        let file = if input == *"-" { Path::new("/dev/stdin") } else { &input };
        let is_output = file.canonicalize().is_ok_and(|file| places.contains(&Some(file)));
        ensure!(!is_output, "{} is an input, and would be written over", input.display());
    }
    Ok(())
}

/// Where a write to this path would land, unless that is a device or a pipe.
fn place(path: &Path) -> Result<Option<PathBuf>> {
    if path == "-" {
        return Ok(Some(path.into()));
    }
    ensure!(!path.is_dir(), "it is a folder");
    if path.exists() && !path.is_file() {
        return Ok(None);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let (folder, name) = path.parent().zip(path.file_name()).context("it names no file")?;
    tempfile::tempfile_in(folder).map_err(|error| io::Error::from(error.kind()))?;
    Ok(Some(folder.canonicalize()?.join(name)))
}

/// Writes an output, if it was asked for.
pub(crate) fn write<C: AsRef<[u8]>>(
    path: Option<&PathBuf>,
    contents: impl FnOnce() -> Result<C>,
) -> Result<()> {
    match path {
        Some(path) if path == "-" => Ok(io::stdout().write_all(contents()?.as_ref())?),
        Some(path) => write_whole(path, contents()?),
        None => Ok(()),
    }
}

/// Prints a command's usual result, unless one of its outputs takes that place.
pub(crate) fn print_unless<'p>(
    outputs: impl IntoIterator<Item = &'p PathBuf>,
    result: impl std::fmt::Display,
) -> Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    if outputs.into_iter().all(|path| path != "-") {
        write!(out, "{result}")?;
    }
    Ok(out.flush()?)
}
