//! Execution of small programs, and of real blocks.
#![allow(clippy::unwrap_used, clippy::panic)]

mod programs;
mod real;
