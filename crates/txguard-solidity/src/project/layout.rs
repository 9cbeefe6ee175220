//! Where Foundry and Hardhat look for an import.

use std::{
    path::{Component, Path, PathBuf},
    str::FromStr,
};

use serde::Deserialize;

use super::read;
use crate::{Cause, Error, Limits};

/// Sends imports that start with a prefix to a folder: `[context:]prefix=folder`, as for solc.
///
/// ```
/// let mut auditor = txguard_solidity::Auditor::shipped()?;
/// auditor.remappings.push("@openzeppelin/=vendor/openzeppelin/".parse()?);
/// # Ok::<(), txguard_solidity::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remapping {
    context: String,
    prefix: String,
    folder: String,
}

impl FromStr for Remapping {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (from, folder) = text.split_once('=').ok_or_else(|| Error::Remapping(text.into()))?;
        let (context, prefix) = from.split_once(':').unwrap_or(("", from));
        let [context, prefix, folder] = [context, prefix, folder].map(|part| part.trim().into());
        Ok(Self { context, prefix, folder })
    }
}

impl Remapping {
    fn apply(&self, root: &Path, importer: &Path, import: &str) -> Option<PathBuf> {
        let rest = import.strip_prefix(&self.prefix)?;
        let applies = self.context.is_empty()
            || normalised(importer).starts_with(normalised(&root.join(&self.context)));
        // Foundry supplies the slash that `name/=lib/name` lacks.
        let slash = if self.prefix.ends_with('/') && !self.folder.is_empty() { "/" } else { "" };
        applies.then(|| root.join(format!("{}{slash}{rest}", self.folder)))
    }
}

pub(super) fn is_root(folder: &Path) -> bool {
    let hardhat = ["js", "ts", "cjs", "mjs"].map(|end| format!("hardhat.config.{end}"));
    let names =
        ["foundry.toml", "remappings.txt"].into_iter().chain(hardhat.iter().map(String::as_str));
    names.into_iter().any(|name| folder.join(name).is_file())
}

/// Without the `.` and `..` that can be dropped. As in solc, links play no part.
pub(super) fn normalised(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        match (part, clean.components().next_back()) {
            (Component::ParentDir, Some(Component::Normal(_))) => _ = clean.pop(),
            _ => clean.push(part),
        }
    }
    clean
}

/// A folder and those above it, relative if it is.
fn upwards(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let depth = std::path::absolute(folder.join("."))
        .map_or(0, |path| normalised(&path).components().count());
    std::iter::successors(Some(normalised(folder)), |folder| Some(normalised(&folder.join(".."))))
        .take(depth)
}

/// A project's root and settings.
#[derive(Debug, Default)]
pub(super) struct Layout {
    root: PathBuf,
    /// The most specific first.
    remappings: Vec<Remapping>,
    libraries: Vec<String>,
    /// What is wrong with the settings.
    pub(super) flaw: Option<Cause>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Foundry {
    profile: Profiles,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Profiles {
    default: Profile,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Profile {
    remappings: Vec<String>,
    libs: Vec<String>,
}

impl Layout {
    /// That of the nearest project that holds `folder`.
    pub(super) fn of(folder: &Path, limits: Limits) -> Self {
        let root = upwards(folder).find(|folder| is_root(folder)).unwrap_or_default();
        let mut layout =
            Self { root, libraries: vec!["lib".into(), "dependencies".into()], ..Self::default() };
        for name in ["foundry.toml", "remappings.txt"] {
            let path = layout.root.join(name);
            if path.is_file()
                && let Err(error) = layout.learn(&path, limits)
            {
                layout.flaw = Some(Cause::Unreadable(format!(
                    "the import was not found, and {} is unreadable: {error}",
                    path.display()
                )));
            }
        }
        layout
            .remappings
            .sort_by_key(|one| std::cmp::Reverse((one.context.len(), one.prefix.len())));
        layout
    }

    fn learn(&mut self, path: &Path, limits: Limits) -> Result<(), Box<dyn std::error::Error>> {
        let text = read(path, limits)?;
        let mut lines: Vec<_> =
            text.split(['\n', '\r']).map(|line| line.trim().to_owned()).collect();
        if path.ends_with("foundry.toml") {
            let profile = toml::from_str::<Foundry>(&text)
                .map_err(|error| error.message().to_owned())?
                .profile
                .default;
            self.libraries.extend(profile.libs);
            lines = profile.remappings;
        }
        for line in lines.iter().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            self.remappings.push(line.parse()?);
        }
        Ok(())
    }

    /// The file that `importer` means by `import`. `given` are relative to the working folder.
    pub(super) fn resolve(
        &self,
        importer: &Path,
        import: &str,
        given: &[Remapping],
    ) -> Option<PathBuf> {
        // Source from a stranger must not have any other kind of file read and quoted.
        let exists = |path: PathBuf| {
            Some(normalised(&path)).filter(|path| {
                path.extension().is_some_and(|end| end.eq_ignore_ascii_case("sol"))
                    && path.is_file()
            })
        };
        let folder = importer.parent()?;
        if import.starts_with("./") || import.starts_with("../") {
            return exists(folder.join(import));
        }
        let given = given.iter().filter_map(|one| one.apply(Path::new(""), importer, import));
        let own = self.remappings.iter().filter_map(|one| one.apply(&self.root, importer, import));
        // Foundry maps a library's name to its sources unasked.
        let (package, rest) = import.split_once('/').unwrap_or((import, ""));
        let scoped = rest.split_once('/').filter(|_| package.starts_with('@'));
        let names = [
            Some((package.to_owned(), rest)),
            scoped.map(|(name, rest)| (format!("{}-{name}", &package[1..]), rest)),
        ];
        let within = |base: PathBuf| {
            let mut places = vec![base.join(import), base.join("node_modules").join(import)];
            for (library, (name, rest)) in self
                .libraries
                .iter()
                .flat_map(|library| names.iter().flatten().map(move |name| (library, name)))
            {
                places.extend(
                    ["src", "contracts", ""]
                        .map(|inner| base.join(library).join(name).join(inner).join(rest)),
                );
            }
            places
        };
        // pnpm keeps a package's dependencies beside where its link leads.
        let linked = std::iter::once_with(|| folder.canonicalize())
            .flatten()
            .flat_map(|real| upwards(&real));
        let bases = std::iter::once(self.root.clone()).chain(upwards(folder)).chain(linked);
        given.chain(own).chain(bases.flat_map(within)).find_map(exists)
    }
}
