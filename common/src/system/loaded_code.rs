//! The files that this process depends on.

use crate::base::digest;
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::{env, fs};

/// Libraries are large, so their size and date stand for their contents.
fn libraries() -> BTreeMap<String, String> {
    let maps = fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let code = maps.lines().filter(|line| line.split(' ').nth(1) == Some("r-xp"));
    let stamp = |line: &str| {
        let path = &line[line.find('/')?..];
        let found = fs::metadata(path).ok()?;
        Some((
            path.to_owned(),
            digest::hex(format!("{} {:?}", found.len(), found.modified().ok()?).as_bytes()),
        ))
    };
    code.filter_map(stamp).collect()
}

/// A digest of the executable and of each library that it has loaded so far, by path.
pub fn digests() -> Result<BTreeMap<String, String>> {
    let executable = env::current_exe().context("cannot find this executable")?;
    let mut digests = libraries();
    digests.insert(executable.display().to_string(), digest::of_file(&executable)?);
    Ok(digests)
}
