//! Linux's small files of facts.

use crate::base::input::{self, MEGABYTE};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// A place under `/sys`, or under the folder that `CLMARK_SYSFS` puts in its stead. Other systems have none.
pub fn path(place: impl AsRef<Path>) -> PathBuf {
    let root = env::var_os("CLMARK_SYSFS").or(cfg!(unix).then(|| "/sys".into()));
    root.map(|root| Path::new(&root).join(place)).unwrap_or_default()
}

pub fn of_cpu(cpu: usize, place: &str) -> PathBuf {
    path(format!("devices/system/cpu/cpu{cpu}/{place}"))
}

pub fn line(path: impl AsRef<Path>) -> Option<String> {
    Some(input::plain_file(path.as_ref(), MEGABYTE).ok()?.trim().to_owned())
}

pub fn number(path: impl AsRef<Path>) -> Option<u64> {
    line(path)?.parse().ok()
}

/// The entries of a folder whose names start so, in order.
pub fn entries(folder: impl AsRef<Path>, start: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    let named = all.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(start.as_bytes()));
    let mut paths: Vec<_> = named.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Reads a list such as `0-3,8`.
pub fn cpu_list(text: &str) -> Vec<usize> {
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Some(usize::from(first.parse::<u16>().ok()?)..=last.parse::<u16>().ok()?.into())
    };
    text.trim().split(',').filter_map(range).flatten().collect()
}

/// Writes such a list, of rising numbers.
pub fn list_text(numbers: &[usize]) -> String {
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    numbers.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(",")
}
