//! The binary, run as a user runs it.
#![allow(clippy::unwrap_used, clippy::panic)]

#[cfg(feature = "lab")]
mod activity;
#[cfg(feature = "solidity")]
mod audit;
#[cfg(feature = "rpc")]
mod check;
#[cfg(feature = "rpc")]
mod live;
#[cfg(feature = "pretrain")]
mod pretrain;
#[cfg(feature = "rpc")]
mod proxy;
#[cfg(all(feature = "lab", feature = "evm"))]
mod real;
#[cfg(feature = "lab")]
mod research;
mod scan;

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::Value;

/// The binary, in the repository's root. `arguments` is split at spaces.
fn command(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_txguard"));
    command
        .args(arguments.split(' '))
        .current_dir(root())
        .env("NO_PROXY", "*")
        .env("no_proxy", "*")
        .env_remove("TXGUARD_RPC");
    command
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

struct Run {
    status: i32,
    out: String,
    err: String,
}

impl From<Output> for Run {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        Self {
            status: status.code().unwrap_or(-1),
            out: String::from_utf8(stdout).unwrap(),
            err: String::from_utf8(stderr).unwrap(),
        }
    }
}

impl Run {
    fn lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn ok(self) -> Self {
        assert_eq!(self.status, 0, "{}", self.err);
        self
    }
}

fn run(arguments: &str) -> Run {
    command(arguments).output().unwrap().into()
}

/// The exit status when nobody reads the output.
fn run_unread(arguments: &str) -> i32 {
    let (_, closed) = std::io::pipe().unwrap();
    Run::from(command(arguments).stdout(closed).output().unwrap()).status
}

/// A folder that is removed afterwards.
struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        fs::write(self.path(name), contents).map(|()| self.path(name)).unwrap()
    }
}

fn sample(name: &str) -> String {
    fs::read_to_string(root().join(format!("examples/traces/{name}.json"))).unwrap()
}
