//! Files on disk: which to audit, and what they import.

mod layout;

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use foldhash::HashMap;

pub use self::layout::Remapping;
use self::layout::{Layout, is_root, normalised};
use crate::{
    Cause, Limits, Problem,
    auditor::MOST_PROBLEMS,
    findings::locate,
    program::{File, FileId},
    syntax::{self, Unit},
};

/// What a project's root holds beside its own contracts.
const NOT_SOURCES: [&str; 11] = [
    "artifacts",
    "broadcast",
    "cache",
    "dependencies",
    "lib",
    "out",
    "script",
    "scripts",
    "test",
    "tests",
    "typechain-types",
];

/// Parsed files are kept for the next that imports them, up to this many tokens.
const MOST_CACHED_TOKENS: usize = 1 << 20;

/// Each is looked for in many folders.
pub(crate) const MOST_IMPORTS: usize = 10_000;

/// The files to audit under a path, each with why it cannot be, if so.
pub(crate) fn sources(root: &Path) -> Vec<(PathBuf, Option<Cause>)> {
    if !root.is_dir() {
        return vec![(root.into(), None)];
    }
    let wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let generated =
            || NOT_SOURCES.contains(&&*name) && entry.path().parent().is_some_and(is_root);
        entry.depth() == 0 || !(name.starts_with('.') || name == "node_modules" || generated())
    };
    let entries = walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    let source = |entry: Result<walkdir::DirEntry, walkdir::Error>| match entry {
        Ok(entry) => {
            let solidity =
                entry.path().extension().is_some_and(|end| end.eq_ignore_ascii_case("sol"));
            (solidity && entry.file_type().is_file()).then(|| (entry.into_path(), None))
        }
        Err(error) => {
            Some((error.path().unwrap_or(root).into(), Some(Cause::Unreadable(error.to_string()))))
        }
    };
    let mut found: Vec<_> = entries.filter_entry(wanted).filter_map(source).collect();
    if found.is_empty() {
        found.push((
            root.into(),
            Some(Cause::Unreadable("the folder holds no .sol file to audit".into())),
        ));
    }
    found
}

/// A file's text, whatever its byte-order mark says. `-` is standard input.
fn read(path: &Path, limits: Limits) -> Result<String, Cause> {
    let unreadable = |error: std::io::Error| Cause::Unreadable(error.to_string());
    let stream: Box<dyn Read> = if path == "-" {
        Box::new(std::io::stdin())
    } else {
        Box::new(fs::File::open(path).map_err(unreadable)?)
    };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
    let mut bytes = Vec::new();
    text.take((limits.file_bytes as u64).saturating_add(1))
        .read_to_end(&mut bytes)
        .map_err(unreadable)?;
    limits.check(bytes.len())?;
    // Other encodings differ only in comments and strings.
    let text = String::from_utf8_lossy(&bytes).into_owned();
    match text.contains('\0') {
        true => Err(Cause::Unreadable(
            "not text, or UTF-16 without a byte-order mark: save it as UTF-8".into(),
        )),
        false => Ok(text),
    }
}

/// Reads files with all that they import.
pub(crate) struct Loader<'l> {
    limits: Limits,
    remappings: &'l [Remapping],
    units: HashMap<PathBuf, Arc<Unit>>,
    cached_tokens: usize,
    layouts: HashMap<PathBuf, Layout>,
}

impl<'l> Loader<'l> {
    pub(crate) fn new(limits: Limits, remappings: &'l [Remapping]) -> Self {
        Self {
            limits,
            remappings,
            units: HashMap::default(),
            cached_tokens: 0,
            layouts: HashMap::default(),
        }
    }

    /// Adds the file's tokens to `total`.
    fn unit(&mut self, path: &Path, total: &mut usize) -> Result<Arc<Unit>, Cause> {
        let mut admit = |tokens| {
            *total += tokens;
            self.limits.check_tokens(*total)
        };
        if let Some(unit) = self.units.get(path).filter(|unit| unit.path.as_os_str() == path) {
            return admit(unit.tokens).map(|()| unit.clone());
        }
        let unit = Arc::new(syntax::parse(path.into(), read(path, self.limits)?, admit)?);
        self.cached_tokens += unit.tokens;
        self.units.insert(path.into(), unit.clone());
        if self.cached_tokens > MOST_CACHED_TOKENS {
            (self.units, self.cached_tokens) = Default::default();
        }
        Ok(unit)
    }

    /// The file at `path`, then its imports; and those that could not be had.
    pub(crate) fn load(&mut self, path: &Path) -> Result<(Vec<File>, Vec<Problem>), Cause> {
        let (mut tokens, mut imports) = (0, 0);
        let mut files = vec![File { unit: self.unit(path, &mut tokens)?, imports: Vec::new() }];
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
        let mut ids = HashMap::from_iter([(real(path), FileId::ROOT)]);
        let (mut problems, mut next) = (Vec::new(), 0);
        let folder = normalised(&path.join(".."));
        while let Some(unit) = files.get(next).map(|file| file.unit.clone()) {
            imports += unit.imports.len();
            if imports > MOST_IMPORTS {
                return Err(Cause::TooManyImports);
            }
            for import in &unit.imports {
                let layout = self
                    .layouts
                    .entry(folder.clone())
                    .or_insert_with(|| Layout::of(&folder, self.limits));
                let found = layout.resolve(&unit.path, &import.path, self.remappings);
                let missing = || {
                    layout
                        .flaw
                        .clone()
                        .unwrap_or_else(|| Cause::MissingImport(import.path.to_string()))
                };
                let id = found.ok_or_else(missing).and_then(|path| {
                    let key = real(&path);
                    if let Some(&id) = ids.get(&key) {
                        return Ok(id);
                    }
                    files.push(File { unit: self.unit(&path, &mut tokens)?, imports: Vec::new() });
                    Ok(*ids.entry(key).or_insert(FileId(files.len() - 1)))
                });
                match id {
                    Ok(id) => files[next].imports.push(id),
                    Err(cause @ Cause::TooManyTokens(_)) => return Err(cause),
                    Err(_) if problems.len() >= MOST_PROBLEMS => {}
                    Err(cause) => {
                        problems.push(Problem { location: locate(&unit, import.span), cause })
                    }
                }
            }
            next += 1;
        }
        Ok((files, problems))
    }
}
