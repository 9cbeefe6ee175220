//! Tables, and files that are written over.

use std::fs;

use txguard_trace::files::{Table, add_tokens, read_tokens};

use crate::account;

fn rows(text: &str) -> Vec<String> {
    let mut table = Table::new(text.into(), &["a", "b"]).unwrap();
    let next = || match table.next_row() {
        Ok(row) => row.map(|row| format!("{} {}", row.line(), row.text("b"))),
        Err(error) => Some(error.to_string()),
    };
    std::iter::from_fn(next).collect()
}

#[test]
fn an_open_quote_costs_only_its_line() {
    let open = "line 2: a cell's opening quote is not closed";
    assert_eq!(rows("a,b\n1,\"x\n2,y\n"), [open, "3 y"]);
    assert_eq!(rows("a;b\r\n1;\"x\r\n\r\n2;\"y\"\r\n3;z"), [open, "4 y", "5 z"]);
    assert_eq!(rows("a,b\n1,\"x"), [open]);
    assert_eq!(rows("\"title\na,b\n1,y"), ["3 y"]);
    assert_eq!(rows("a,b\n1,\"x\n\"\"y\"\"\"\n2,5\" disk\n"), ["2 x\n\"y\"", "4 5\" disk"]);
}

#[test]
fn adding_tokens_keeps_the_rest_of_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let (path, [old, new]) = (folder.path().join("tokens.csv"), [1, 2].map(account));
    let before = format!("Mine\r\nName;Note;Token\r\nOld;\"a;b\";{old}");
    fs::write(&path, &before).unwrap();
    add_tokens(&path, &[(new, "New".into())].into()).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), format!("{before}\r\nNew;;{new}\r\n"));
    assert_eq!(read_tokens(&path).unwrap().len(), 2);
}

#[test]
#[cfg(unix)]
fn a_private_file_stays_private() {
    use std::os::unix::fs::PermissionsExt;
    let file = tempfile::NamedTempFile::new().unwrap();
    txguard_trace::files::replace(file.path(), "new").unwrap();
    assert_eq!(file.path().metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
