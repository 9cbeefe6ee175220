//! From files to reports.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use foldhash::HashSet;

use crate::{
    Cause, Error, Limits, Location, Model, Problem, Remapping, Report,
    findings::{anchor, finding, locate, score, silenced_lines},
    hazards,
    program::{File, FileId, Lost, Program},
    project::{self, Loader},
    stack::with_deep_stack,
    syntax::{self, Flaw, Span},
};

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
            let files = alone(&file, source, self.limits)?;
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
        let program = Program::new(files, self.limits.fuel(files));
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
        let hazards = hazards::find(&program, is_silenced);
        // The strongest come first, so that the network is spared those that cannot matter.
        let mut strongest: Vec<_> = hazards.iter().enumerate().collect();
        strongest.sort_by(|(_, a), (_, b)| b.evidence.total_cmp(&a.evidence));
        let (mut found, mut cut_short) = (Vec::new(), false);
        for (judged, (index, hazard)) in strongest.into_iter().enumerate() {
            let at_most = score(hazard.evidence, 1.0);
            if judged >= self.limits.findings || at_most <= report.score.min(0.5) {
                cut_short = at_most > 0.5;
                break;
            }
            let finding = finding(&program, hazard, &self.model);
            let silenced = is_silenced(hazard.contract, hazard.position);
            report.score = report.score.max(if silenced { 0.0 } else { finding.score });
            found.extend((finding.score > 0.5).then_some((index, silenced, finding)));
        }
        found.sort_by_key(|&(index, ..)| index);
        for (_, silenced, finding) in found {
            if silenced { &mut report.silenced } else { &mut report.findings }.push(finding);
        }

        let flaws = files.iter().filter_map(|File { unit, .. }| {
            let (span, flaw) = unit.flaw?;
            let cause = match flaw {
                Flaw::Syntax => Cause::Syntax,
                Flaw::Nesting => Cause::Nesting,
                Flaw::Length => Cause::LongDeclaration,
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
        let of_the_whole = [
            unit.text.trim().is_empty().then(|| Cause::Unreadable("the file is empty".into())),
            (!program.spend(0)).then_some(Cause::TooComplex(self.limits.steps_per_byte)),
            cut_short.then_some(Cause::TooManyFindings(self.limits.findings)),
        ];
        problems.extend(of_the_whole.into_iter().flatten().map(|cause| Problem {
            location: Location { line: 0, column: 0, ..locate(unit, Span::default()) },
            cause,
        }));
        Report { problems, ..report }
    }
}

/// Of one kind, for one file.
pub(crate) const MOST_PROBLEMS: usize = 20;

/// A program of one file.
pub(crate) fn alone(path: &Path, source: &str, limits: Limits) -> Result<[File; 1], Cause> {
    limits.check(source.len())?;
    let text = source.strip_prefix('\u{feff}').unwrap_or(source).into();
    let unit = syntax::parse(path.into(), text, |tokens| limits.check_tokens(tokens))?;
    Ok([File { unit: Arc::new(unit), imports: Vec::new() }])
}
