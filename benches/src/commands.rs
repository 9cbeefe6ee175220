//! The binary, as `commands.py` runs it. It must have been built in the same profile.

use std::{env, ffi::OsStr};

use anyhow::{Result, ensure};

use crate::{data, script};

pub(crate) fn sizes() -> Result<()> {
    run(&["sizes".as_ref(), data("").as_ref()])
}

pub(crate) fn limits() -> Result<()> {
    run(&["limits".as_ref()])
}

fn run(arguments: &[&OsStr]) -> Result<()> {
    let binary = env::current_exe()?.with_file_name("txguard");
    ensure!(binary.exists(), "build the binary first: cargo build --release --workspace");
    ensure!(
        script("commands.py").arg(binary).args(arguments).status()?.success(),
        "a command failed"
    );
    Ok(())
}
