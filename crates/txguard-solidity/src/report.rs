//! The result of auditing one file.

use std::path::PathBuf;

use serde::{Serialize, Serializer, ser::SerializeMap};

/// What an audit found in a file. `Display` gives diagnostics in a compiler's style, and
/// `Serialize` the line of `txguard audit --json`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The file, as it was named.
    pub file: PathBuf,
    /// The highest score of any call in it that is not silenced, in `[0, 1]`. Findings are those
    /// above one half.
    pub score: f64,
    /// At most one for each function, in the order of the source.
    pub findings: Vec<Finding>,
    /// The findings that a comment silences.
    pub silenced: Vec<Finding>,
    /// Why a part of the file was not checked.
    pub problems: Vec<Problem>,
}

impl Report {
    /// `None` if nothing was found but not all was checked.
    pub fn reentrant(&self) -> Option<bool> {
        let found = !self.findings.is_empty();
        (found || self.problems.is_empty()).then_some(found)
    }

    pub(crate) fn unreadable(file: PathBuf, cause: Cause) -> Self {
        let location = Location { file: file.clone(), ..Location::default() };
        let problems = vec![Problem { location, cause }];
        Self { file, score: 0.0, findings: Vec::new(), silenced: Vec::new(), problems }
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut line = serializer.serialize_map(None)?;
        line.serialize_entry("file", &self.file.to_string_lossy())?;
        line.serialize_entry("reentrant", &self.reentrant())?;
        line.serialize_entry("score", &self.reentrant().map(|_| self.score))?;
        line.serialize_entry("findings", &self.findings)?;
        if !self.silenced.is_empty() {
            line.serialize_entry("silenced", &self.silenced)?;
        }
        if !self.problems.is_empty() {
            let problems: Vec<_> = self.problems.iter().map(Problem::to_string).collect();
            line.serialize_entry("error", &problems.join("; "))?;
        }
        line.end()
    }
}

/// A call during which the contract can be re-entered to some effect.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The contract that declares the function, or inherits it from another file.
    pub contract: String,
    /// The innermost function that leads to both the call and the write.
    pub function: String,
    /// Where in the audited file that function calls out, or the contract's name if it inherits it.
    #[serde(flatten)]
    pub location: Location,
    /// All of it in a sentence.
    pub message: String,
    /// What goes wrong.
    pub kind: Kind,
    /// The structural evidence joined with the model's score, in `(0.5, 1]`.
    pub score: f64,
    /// The external call itself.
    pub call: Location,
    /// The write, or the second look at a balance, that comes too late or too soon.
    pub write: Location,
    /// The function that can be re-entered.
    pub reentered: String,
    /// Where that is declared.
    pub entry: Location,
    /// What BLSTM-ATT alone makes of the call's snippet.
    pub model: f64,
    /// The lines that it attended to most, the highest first.
    pub attention: Vec<Attention>,
}

/// The ways in which re-entering does harm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// The function can be called again before it has written its state.
    SameFunction,
    /// Another function acts on that state meanwhile.
    CrossFunction,
    /// A view gives other contracts an answer from state that is half updated.
    ReadOnly,
    /// A balance is measured across the call, and a deposit made meanwhile counts twice.
    Balance,
    /// Shares are issued before the tokens that pay for them have arrived.
    EarlyCredit,
    /// Code that is not at hand runs on the contract's storage, where no lock binds it.
    Delegatecall,
}

/// A place in the source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Location {
    /// The audited file, or one that it imports.
    #[serde(serialize_with = "lossy")]
    pub file: PathBuf,
    /// Counted from 1; 0 stands for the whole file.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// The start of the source there, up to the end of the line.
    pub source: String,
}

fn lossy<S: Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

/// A statement's share of the model's attention.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Attention {
    /// The statement.
    #[serde(flatten)]
    pub location: Location,
    /// The sum over its tokens, in `[0, 1]`.
    pub weight: f64,
}

/// Something that kept a part of a file from being checked.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// Where.
    pub location: Location,
    /// What.
    pub cause: Cause,
}

/// The kinds of [`Problem`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The system's reason for not giving the file, or what is wrong with a project's settings.
    #[error("{0}")]
    Unreadable(String),
    /// The file is longer than [`Limits::file_bytes`](crate::Limits::file_bytes).
    #[error("larger than the limit of {0} bytes for a file")]
    TooLarge(usize),
    /// The file and its imports have more than [`Limits::tokens`](crate::Limits::tokens).
    #[error("more than the limit of {0} tokens for a file and its imports")]
    TooManyTokens(usize),
    /// One function, or another declaration, is too long to parse.
    #[error(
        "a declaration here or just below is longer than the limit of {} tokens",
        crate::syntax::LONGEST_DECLARATION
    )]
    LongDeclaration,
    /// The grammar does not allow what stands there.
    #[error("this does not parse as Solidity")]
    Syntax,
    /// Statements or expressions nest too deeply.
    #[error("this nests deeper than the limit of {} levels", crate::syntax::MOST_NESTING)]
    Nesting,
    /// An imported file is nowhere to be found.
    #[error("the import \"{0}\" was not found")]
    MissingImport(String),
    /// The file and its imports have too many `import` statements.
    #[error("more than the limit of {} imports", crate::project::MOST_IMPORTS)]
    TooManyImports,
    /// A base contract is declared neither in the file nor in its imports.
    #[error("the base contract `{0}` is missing")]
    MissingBase(String),
    /// A contract inherits from itself, or from too many.
    #[error("inheritance through `{0}` is circular, or has over {most} bases", most = crate::program::MOST_BASES)]
    Inheritance(String),
    /// The analysis ran past [`Limits::steps_per_byte`](crate::Limits::steps_per_byte).
    #[error(
        "the analysis stopped at its limit of {0} steps a byte, or of depth: there is too much code, or internal calls branch too much"
    )]
    TooComplex(usize),
    /// There may be more than [`Limits::findings`](crate::Limits::findings).
    #[error("more than the limit of {0} findings: the weaker ones are left out")]
    TooManyFindings(usize),
}
