use std::{
    fs::File,
    io::{self, Write},
    path::Path,
};

/// Replaces a file at once, so that a full disk or a kill never leaves half of it. It keeps its
/// permissions.
pub fn replace(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    // A device or a pipe is written to, not replaced.
    if path.metadata().is_ok_and(|target| !target.is_file()) {
        return std::fs::write(path, contents);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let create = |path: &Path| File::create_new(path);
    let mut file = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(contents.as_ref())?;
    file.as_file().sync_all()?;
    Ok(file.persist(&path).map(drop)?)
}
