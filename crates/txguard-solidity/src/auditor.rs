//! From files to reports.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use foldhash::HashSet;

use crate::{
    Cause, Error, Location, Model, Problem, Remapping, Report,
    findings::{anchor, finding, locate, silenced_lines},
    hazards,
    program::{File, FileId, Lost, Program},
    project::{self, Loader},
    syntax::{self, Flaw, Span},
};

/// How much an [`Auditor`] takes on. A file past a limit is reported, and never called safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The length of one file.
    pub file_bytes: usize,
    /// The work of the analysis, for each byte of a file and its imports.
    pub steps_per_byte: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { file_bytes: 16 << 20, steps_per_byte: 16 }
    }
}

impl Limits {
    pub(crate) fn check(self, bytes: usize) -> Result<(), Cause> {
        // Offsets are 32 bits wide.
        let most = self.file_bytes.min(1 << 31);
        if bytes > most { Err(Cause::TooLarge(most)) } else { Ok(()) }
    }

    /// A short file may do as much as one of 1 MiB.
    pub(crate) fn fuel(self, files: &[File]) -> usize {
        let bytes: usize = files.iter().map(|file| file.unit.text.len()).sum();
        self.steps_per_byte.saturating_mul(bytes + (1 << 20))
    }
}

/// Finds reentrancy in Solidity source. It can be shared between threads.
#[derive(Clone, Debug)]
pub struct Auditor {
    model: Model,
    /// What it refuses.
    pub limits: Limits,
    /// Tried before a project's own.
    pub remappings: Vec<Remapping>,
}

impl Auditor {
    /// An auditor with the shipped model.
    pub fn shipped() -> Result<Self, Error> {
        Model::from_bytes(Model::SHIPPED).map(Self::new)
    }

    /// An auditor with a model of your own.
    pub fn new(model: Model) -> Self {
        Self { model, limits: Limits::default(), remappings: Vec::new() }
    }

    /// Audits text in memory under the name `file`. It opens no file, so each import is a problem.
    pub fn audit_source(&self, file: impl Into<PathBuf>, source: &str) -> Report {
        let file = file.into();
        let audit = || {
            self.limits.check(source.len())?;
            let files = alone(&file, source);
            let unit = &files[0].unit;
            let missing = unit.imports.iter().take(MOST_PROBLEMS).map(|import| Problem {
                location: locate(unit, import.span),
                cause: Cause::MissingImport(import.path.to_string()),
            });
            Ok(self.audit(&files, missing.collect()))
        };
        with_deep_stack(audit).flatten().unwrap_or_else(|cause| Report::unreadable(file, cause))
    }

    /// Audits files, and the `.sol` files in folders, one at a time, following their imports.
    ///
    /// In a Foundry or Hardhat project, it leaves out dependencies, tests and build output, and
    /// reads the project's remappings.
    ///
    /// ```no_run
    /// for report in txguard_solidity::Auditor::shipped()?.audit_paths(["contracts"]) {
    ///     print!("{report}");
    /// }
    /// # Ok::<(), txguard_solidity::Error>(())
    /// ```
    pub fn audit_paths(
        &self,
        paths: impl IntoIterator<Item: AsRef<Path>>,
    ) -> impl Iterator<Item = Report> {
        let mut loader = Loader::new(self.limits, &self.remappings);
        paths.into_iter().flat_map(|path| project::sources(path.as_ref())).map(
            move |(path, problem)| {
                let audit =
                    || loader.load(&path).map(|(files, problems)| self.audit(&files, problems));
                let report = problem.map_or_else(|| with_deep_stack(audit).flatten(), Err);
                report.unwrap_or_else(|cause| Report::unreadable(path, cause))
            },
        )
    }

    fn audit(&self, files: &[File], mut problems: Vec<Problem>) -> Report {
        let (program, mut fuel) = (Program::new(files), self.limits.fuel(files));
        let unit = program.unit(FileId::ROOT);
        let mut report = Report {
            file: unit.path.clone(),
            score: 0.0,
            findings: Vec::new(),
            silenced: Vec::new(),
            problems: Vec::new(),
        };
        let lines = silenced_lines(unit);
        let is_silenced = |contract, position| {
            lines.contains(&unit.line(anchor(&program, contract, position).start))
        };
        for hazard in hazards::find(&program, &mut fuel, is_silenced) {
            let (finding, silenced) = (
                finding(&program, &hazard, &self.model),
                is_silenced(hazard.contract, hazard.position),
            );
            report.score = report.score.max(if silenced { 0.0 } else { finding.score });
            if finding.score > 0.5 {
                if silenced { &mut report.silenced } else { &mut report.findings }.push(finding);
            }
        }

        let flaws = files.iter().filter_map(|File { unit, .. }| {
            let (span, flaw) = unit.flaw?;
            let cause = match flaw {
                Flaw::Syntax => Cause::Syntax,
                Flaw::Nesting => Cause::Nesting,
            };
            Some(Problem { location: locate(unit, span), cause })
        });
        problems.splice(..0, flaws);
        let mut named = HashSet::default();
        let lost_bases =
            program.lost_bases.take().into_iter().filter(|&(_, name, _)| named.insert(name));
        problems.extend(lost_bases.take(MOST_PROBLEMS).map(|(position, name, lost)| Problem {
            location: locate(program.unit(position.file), position.span),
            cause: match lost {
                Lost::Missing => Cause::MissingBase(name.into()),
                Lost::Tangled => Cause::Inheritance(name.into()),
            },
        }));
        let whole_file = || Location { line: 0, column: 0, ..locate(unit, Span::default()) };
        if unit.text.trim().is_empty() {
            problems.push(Problem {
                location: whole_file(),
                cause: Cause::Unreadable("the file is empty".into()),
            });
        }
        if fuel == 0 {
            let location = whole_file();
            problems
                .push(Problem { location, cause: Cause::TooComplex(self.limits.steps_per_byte) });
        }
        Report { problems, ..report }
    }
}

/// Of one kind, for one file.
pub(crate) const MOST_PROBLEMS: usize = 20;

/// A program of one file.
pub(crate) fn alone(path: &Path, source: &str) -> [File; 1] {
    let text = source.strip_prefix('\u{feff}').unwrap_or(source).into();
    [File { unit: Arc::new(syntax::parse(path.into(), text)), imports: Vec::new() }]
}

/// Parsing and analysis recurse as deep as their limits allow, which is more than a caller's thread
/// need have room for. Only the pages that are used cost memory.
pub(crate) fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Cause> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(32 << 20).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|error| Cause::Unreadable(format!("cannot start a thread: {error}")))?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
