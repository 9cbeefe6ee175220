//! Writing a trace as a record, which the readers take back unchanged.

use std::io::{self, Write};

use alloy_primitives::{Address, hex};

use crate::{CallKind, Frame, Log, Step, Trace};

impl Trace {
    /// Writes the trace as one line of JSON: a record with callTracer's frames.
    ///
    /// ```
    /// # use txguard_trace::Trace;
    /// let trace = Trace::from_json(r#"{"type": "CALL", "input": "0xd0e30db0"}"#)?;
    /// let mut line = Vec::new();
    /// trace.write_record(&mut line)?;
    /// assert_eq!(Trace::from_json(&line)?, trace);
    /// # Ok::<(), txguard_trace::Error>(())
    /// ```
    pub fn write_record(&self, mut out: impl Write) -> io::Result<()> {
        let (tx, out) = (self.tx(), &mut out);
        write!(out, "{{")?;
        let numbers = [
            ("chainId", tx.chain_id),
            ("blockNumber", tx.block_number),
            ("timestamp", tx.timestamp),
            ("transactionIndex", tx.index),
            ("nonce", tx.nonce),
        ];
        for (key, number) in numbers {
            number.map_or(Ok(()), |number| write!(out, r#""{key}":{number},"#))?;
        }
        tx.hash.map_or(Ok(()), |hash| write!(out, r#""hash":"{hash}","#))?;
        if let Some(id) = &tx.id {
            write!(out, r#""id":{},"#, serde_json::Value::from(&**id))?;
        }
        if !tx.system_transfers.is_empty() {
            write!(out, r#""systemTransfers":"#)?;
            list(out, &tx.system_transfers, |out, t| {
                write!(
                    out,
                    r#"{{"from":"{:#x}","to":"{:#x}","value":"{:#x}"}}"#,
                    t.from, t.to, t.amount
                )
            })?;
            write!(out, ",")?;
        }
        write!(out, r#""trace":"#)?;
        self.write_frames(out)?;
        if self.coverage.logs && !(self.coverage.log_frames && self.coverage.calls) {
            write!(out, r#","receipt":{{"#)?;
            write_address(out, "from", tx.sender)?;
            tx.success.map_or(Ok(()), |ok| write!(out, r#""status":"0x{}","#, u8::from(ok)))?;
            write!(out, r#""logs":"#)?;
            list(out, self.logs(), |out, log| write_log(out, log, None))?;
            write!(out, "}}")?;
        }
        writeln!(out, "}}")
    }

    fn write_frames<W: Write>(&self, out: &mut W) -> io::Result<()> {
        if self.frames.is_empty() {
            return write!(out, "null");
        }
        // For each open frame, its calls so far, and its logs with their positions.
        let mut open: Vec<(usize, Vec<(Log<'_>, usize)>)> = Vec::new();
        for step in self.steps() {
            match step {
                Step::Enter(frame) => {
                    if let Some((calls, _)) = open.last_mut() {
                        write!(out, "{}", if *calls == 0 { r#","calls":["# } else { "," })?;
                        *calls += 1;
                    }
                    self.write_fields(out, frame)?;
                    open.push(Default::default());
                }
                Step::Log(log) => {
                    if let Some((calls, logs)) = open.last_mut() {
                        logs.push((log, *calls));
                    }
                }
                Step::Exit(_) => {
                    let (calls, logs) = open.pop().unwrap_or_default();
                    write!(out, "{}", if calls > 0 { "]" } else { "" })?;
                    // An empty list at the root says that logs were recorded.
                    if !logs.is_empty() || (open.is_empty() && self.coverage.log_frames) {
                        write!(out, r#","logs":"#)?;
                        list(out, logs, |out, (log, position)| {
                            write_log(out, log, Some(position))
                        })?;
                    }
                    write!(out, "}}")?;
                }
            }
        }
        Ok(())
    }

    fn write_fields(&self, out: &mut impl Write, frame: Frame<'_>) -> io::Result<()> {
        // Inferred kinds are written as the source had them, to be inferred again.
        let inferred = !self.coverage.call_kinds && frame.kind().is_delegate();
        let kind = if inferred { CallKind::Call } else { frame.kind() };
        write!(out, r#"{{"type":"{}","#, kind.name())?;
        write_address(out, "from", frame.from())?;
        write_address(out, "to", frame.to())?;
        if self.coverage.values {
            write!(out, r#""value":"{:#x}","#, frame.value())?;
        }
        for (key, gas) in [("gas", frame.gas()), ("gasUsed", frame.gas_used())] {
            gas.map_or(Ok(()), |gas| write!(out, r#""{key}":"{gas:#x}","#))?;
        }
        if let Some(failure) = frame.failure() {
            write!(out, r#""error":"{}","#, failure.message())?;
        }
        if !frame.output().is_empty() {
            write!(out, r#""output":"{}","#, hex::encode_prefixed(frame.output()))?;
        }
        write!(out, r#""input":"{}""#, hex::encode_prefixed(frame.input()))
    }
}

fn write_address(out: &mut impl Write, key: &str, address: Option<Address>) -> io::Result<()> {
    address.map_or(Ok(()), |address| write!(out, r#""{key}":"{address:#x}","#))
}

fn write_log<W: Write>(out: &mut W, log: Log<'_>, position: Option<usize>) -> io::Result<()> {
    write!(out, r#"{{"address":"{:#x}","topics":"#, log.address())?;
    list(out, log.topics().iter(), |out, topic| {
        write!(out, r#""{}""#, hex::encode_prefixed(topic))
    })?;
    position.map_or(Ok(()), |position| write!(out, r#","position":"{position:#x}""#))?;
    write!(out, r#","data":"{}"}}"#, hex::encode_prefixed(log.data().0))
}

fn list<W: Write, T>(
    out: &mut W,
    items: impl IntoIterator<Item = T>,
    mut item: impl FnMut(&mut W, T) -> io::Result<()>,
) -> io::Result<()> {
    write!(out, "[")?;
    for (index, value) in items.into_iter().enumerate() {
        write!(out, "{}", if index > 0 { "," } else { "" })?;
        item(out, value)?;
    }
    write!(out, "]")
}
