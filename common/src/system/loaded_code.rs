//! The files that this process depends on.

use crate::base::digest;
use crate::system::os;
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs};

/// Libraries are large, so their size and date stand for their contents.
fn libraries() -> BTreeMap<String, String> {
    let stamp = |path: PathBuf| {
        let found = fs::metadata(&path).ok()?;
        Some((
            path.display().to_string(),
            digest::hex(format!("{} {:?}", found.len(), found.modified().ok()?).as_bytes()),
        ))
    };
    os::loaded_libraries().into_iter().filter_map(stamp).collect()
}

/// A digest of the executable and of each library that it has loaded so far, by path.
pub fn digests() -> Result<BTreeMap<String, String>> {
    let executable = env::current_exe().context("cannot find this executable")?;
    let mut digests = libraries();
    digests.insert(executable.display().to_string(), digest::of_file(&executable)?);
    Ok(digests)
}
