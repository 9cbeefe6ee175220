use std::path::Path;

use foldhash::HashMap;
use serde_json::Value;
use txguard_graph::hetero::words;
use txguard_trace::{Error, Selector, abi, files};

/// What functions' authors say that they do.
#[derive(Clone, Debug, Default)]
pub struct Comments(HashMap<Selector, String>);

impl Comments {
    /// Reads a file, or a folder's JSON files, and returns how many comments it held. The first
    /// comment for a function stands.
    ///
    /// A table, as JSON Lines or CSV, has `signature` and `comment`. Anything else is searched for
    /// NatSpec (`userdoc` and `devdoc`), which solc's metadata and output, Foundry's artifacts and
    /// Sourcify's replies all hold.
    pub fn read(&mut self, path: &Path) -> Result<usize, Error> {
        let mut count = 0;
        for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
            let entry = entry.map_err(|error| Error::Io(error.into()).in_file(path))?;
            let name = entry.file_name().to_string_lossy().to_lowercase();
            let read = match entry.path() {
                path if path.is_dir() || (entry.depth() > 0 && !name.contains(".json")) => continue,
                path if name.contains(".csv") || name.contains(".tsv") => self.read_table(path),
                path => self.read_json(path),
            };
            count += read.map_err(|error| error.in_file(entry.path()))?;
        }
        Ok(count)
    }

    /// Adds a function's comment, after its name in words. Returns whether it says anything.
    pub fn add(&mut self, signature: &str, comment: &str) -> bool {
        let signature = abi::find_signature(signature).filter(|_| !comment.trim().is_empty());
        let Some(signature) = signature else { return false };
        let text = || format!("{}: {}", words(&signature), comment.trim());
        self.0.entry(abi::selector(&signature)).or_insert_with(text);
        true
    }

    /// The text that a call of this function is paired with.
    pub fn get(&self, selector: Selector) -> Option<&str> {
        self.0.get(&selector).map(String::as_str)
    }

    fn read_table(&mut self, path: &Path) -> Result<usize, Error> {
        let (mut table, mut count) = (files::Table::open(path, &["signature", "comment"])?, 0);
        while let Some(row) = table.next_row()? {
            count += usize::from(self.add(&row.text("signature"), &row.text("comment")));
        }
        Ok(count)
    }

    fn read_json(&mut self, path: &Path) -> Result<usize, Error> {
        let values = serde_json::Deserializer::from_reader(files::open(path)?).into_iter();
        values.map(|value| Ok(self.search(&value.map_err(std::io::Error::from)?))).sum()
    }

    /// serde_json has limited the depth.
    fn search(&mut self, value: &Value) -> usize {
        let mut count = 0;
        if let (Some(signature), Some(comment)) =
            (value["signature"].as_str(), value["comment"].as_str())
        {
            count += usize::from(self.add(signature, comment));
        }
        let [user, developer] = ["userdoc", "devdoc"].map(|doc| &value[doc]["methods"]);
        for signature in
            [user, developer].into_iter().filter_map(Value::as_object).flat_map(|all| all.keys())
        {
            let parts = [&user[signature]["notice"], &developer[signature]["details"]];
            let parts: Vec<_> = parts.into_iter().filter_map(Value::as_str).collect();
            count += usize::from(self.add(signature, &parts.join(" ")));
        }
        // solc's output holds the metadata as a string.
        let metadata = value["metadata"].as_str().and_then(|text| serde_json::from_str(text).ok());
        let members = value.as_object().into_iter().flat_map(|object| object.values());
        let inner = members.chain(value.as_array().into_iter().flatten()).chain(&metadata);
        count + inner.map(|inner| self.search(inner)).sum::<usize>()
    }
}
