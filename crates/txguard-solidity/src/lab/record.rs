//! One labelled file, and what training and evaluation need of it.

use std::path::Path;

use foldhash::HashSet;
use serde::{Deserialize, Deserializer, de::Error as _};

use crate::{
    Limits,
    auditor::alone,
    flow::{CallKind, Machine},
    hazards,
    program::{FileId, Position, Program},
    snippet::Snippet,
    syntax::FunctionKind,
};

/// A label on a whole file does not say which call it is for, so only so many stand for it.
const MOST_OF_A_FILE: usize = 2;

#[derive(Debug, Deserialize)]
pub(super) struct Record {
    pub(super) id: Option<String>,
    pub(super) source: String,
    #[serde(deserialize_with = "flag")]
    pub(super) label: bool,
    pub(super) group: Option<String>,
    #[serde(default)]
    functions: Vec<Labelled>,
}

#[derive(Debug, Deserialize)]
struct Labelled {
    #[serde(default)]
    name: String,
    #[serde(deserialize_with = "flag")]
    label: bool,
    /// First and last lines.
    spans: Vec<[usize; 2]>,
}

fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    let value = serde_json::Value::deserialize(deserializer)?;
    let number = value.as_u64().filter(|&number| number < 2).map(|number| number == 1);
    value.as_bool().or(number).ok_or_else(|| D::Error::custom("a label must be 0 or 1"))
}

pub(super) type Tokens = Vec<String>;

#[derive(Debug, Default)]
pub(super) struct Digest {
    /// The snippets that stand for the record, with their labels.
    pub(super) examples: Vec<(Tokens, bool)>,
    /// Each hazard's evidence and snippet, and whether it is in a labelled function.
    pub(super) hazards: Vec<(f64, Tokens, bool)>,
}

impl Record {
    /// Whether a function, given as `Contract.name`, is among the labelled ones.
    pub(super) fn labels(&self, function: &str) -> bool {
        let bare = function.rsplit('.').next();
        self.functions
            .iter()
            .any(|labelled| labelled.name == function || Some(&*labelled.name) == bare)
    }

    pub(super) fn digest(&self, length: usize) -> Digest {
        let limits = Limits::default();
        let Ok(files) = alone(Path::new(""), &self.source, limits) else {
            return Digest::default();
        };
        let fresh = || Program::new(&files, limits.fuel(&files));
        let program = fresh();
        let (unit, subjects) = (program.unit(FileId::ROOT), hazards::subjects(&program));
        if unit.contracts.len() == 1 {
            let examples = vec![(Snippet::Text(&self.source).symbols(length).0, self.label)];
            return Digest { examples, hazards: Vec::new() };
        }
        let label_at = |position: Position| {
            let line = unit.line(position.span.start);
            let holds = |function: &&Labelled| {
                function.spans.iter().any(|&[first, last]| (first..=last).contains(&line))
            };
            if self.functions.is_empty() {
                Some(self.label)
            } else {
                self.functions.iter().find(holds).map(|function| function.label)
            }
        };

        // Each function's riskiest call stands for it.
        let mut candidates = Vec::new();
        for contract in subjects {
            for run in Machine::new(&program, contract).run_all() {
                let mut calls: Vec<_> = run.kept_calls().map(|(_, call)| call).collect();
                calls.sort_by_key(|call| std::cmp::Reverse((call.kind, call.sends_ether)));
                let mut seen = HashSet::default();
                for (call, site) in
                    calls.iter().flat_map(|call| run.stack(call.site).map(move |site| (call, site)))
                {
                    let callable = run.activations[site.activation].callable;
                    let counts = !self.functions.is_empty() || site.activation == 0;
                    if let Some(label) = label_at(site.position)
                        .filter(|_| counts && callable.function.kind != FunctionKind::Modifier)
                        && seen.insert(callable.position())
                    {
                        let snippet = Snippet::around(&program, &run, site.activation, call);
                        let risk = (call.kind, call.kind != CallKind::Stipend && call.sends_ether);
                        candidates.push((
                            risk,
                            callable.position(),
                            snippet.symbols(length).0,
                            label,
                        ));
                    }
                }
            }
        }
        candidates.sort_by_key(|&(risk, position, ..)| (std::cmp::Reverse(risk), position));
        if let Some(&(highest, ..)) = candidates.first().filter(|_| self.functions.is_empty()) {
            candidates.retain(|&(risk, ..)| risk == highest);
            candidates.truncate(MOST_OF_A_FILE);
        }
        let mut seen = HashSet::default();
        candidates.retain(|&(_, function, ..)| seen.insert(function));

        let hazards = hazards::find(&fresh(), |_, _| false).into_iter().map(|hazard| {
            (hazard.evidence, hazard.snippet.symbols(length).0, label_at(hazard.position).is_some())
        });
        let examples = candidates.into_iter().map(|(.., tokens, label)| (tokens, label)).collect();
        Digest { examples, hazards: hazards.collect() }
    }
}
