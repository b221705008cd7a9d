//! Replacing a file so that a reader, or a crash, finds the old contents or the new.

use crate::base::input;
use crate::results::record::LARGEST_FILE;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// Whether the path is a pipe, a device or an open descriptor, which is written once and never replaced.
pub fn is_stream(path: &Path) -> bool {
    let is_descriptor = |link: PathBuf| {
        let folder = link.parent().and_then(|folder| folder.canonicalize().ok());
        folder.is_some_and(|folder| {
            folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd"))
        })
    };
    let name = path.to_string_lossy().to_uppercase();
    let is_windows_device = cfg!(windows) && (["NUL", "CON"].contains(&&*name) || name.starts_with(r"\\.\"));
    is_windows_device
        || fs::metadata(path)
            .is_ok_and(|found| !found.is_dir() && (!found.is_file() || links(path).any(is_descriptor)))
}

/// Whether both paths lead to one file, which need not exist yet.
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    let place = |path: &Path| {
        let path = follow_links(path);
        Some((folder_of(&path).canonicalize().ok()?, path.file_name()?.to_owned()))
    };
    place(first).is_some_and(|first| Some(first) == place(second))
}

/// Whether the path is one of the names of standard output.
pub fn is_stdout(path: &Path) -> bool {
    ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].iter().any(|name| path == Path::new(name))
}

/// Whether replacing the file would lose something that is not of the kind that `is_own` knows by its text.
pub fn holds_other_kind(path: &Path, is_own: impl FnOnce(&str) -> bool) -> bool {
    path.is_file()
        && !is_stream(path)
        && !input::plain_file(path, LARGEST_FILE).is_ok_and(|text| text.trim().is_empty() || is_own(&text))
}

/// Tries the path without touching what it holds.
pub fn check_writable(path: &Path) -> io::Result<()> {
    if path.is_dir() || path.file_name().is_none() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return Err(io::Error::new(ErrorKind::IsADirectory, "it names a folder, not a file"));
    }
    if is_stream(path) { Ok(()) } else { stage(&follow_links(path), b"\n").map(drop) }
}

pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    if is_stream(path) {
        // A descriptor may lead to a log, which must keep what it holds.
        return fs::File::options().append(true).open(path)?.write_all(contents);
    }
    let path = follow_links(path);
    // Unlike `persist`, this replaces a file that a reader on Windows has open.
    let staged = stage(&path, contents)?.into_temp_path();
    fs::rename(&staged, &path)
}

/// The path, and each that its links lead to.
fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    let hop = |link: &PathBuf| fs::read_link(link).ok().map(|to| link.with_file_name("").join(to));
    std::iter::successors(Some(path.to_owned()), hop).take(40)
}

/// Renaming onto a link would replace the link and not the file. The file need not exist yet.
fn follow_links(path: &Path) -> PathBuf {
    links(path).last().unwrap_or_default()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn stage(path: &Path, contents: &[u8]) -> io::Result<NamedTempFile> {
    let create = |name: &Path| fs::File::create_new(name);
    let mut staged =
        tempfile::Builder::new().prefix(".clmark-").suffix(".tmp").make_in(folder_of(path), create)?;
    if let Ok(earlier) = fs::metadata(path) {
        if earlier.permissions().readonly() {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
        }
        // Some file systems, such as CIFS and WSL's, have no modes to set.
        let _ = staged.as_file().set_permissions(earlier.permissions());
    }
    staged.as_file_mut().write_all(contents)?;
    staged.as_file().sync_all()?;
    Ok(staged)
}
