//! Kernel files by name: the embedded ones, except where `--kernel-dir` has one of the same name.

use crate::base::digest;
use crate::base::input::{self, MEGABYTE};
use crate::results::preview::Change;
use crate::warn;
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const LARGEST_KERNEL: u64 = 4 * MEGABYTE;
const MOST_INCLUDES: usize = 100;

/// Lists files of the calling crate's `kernels` folder for `Benchmark::KERNELS`. Each then goes by its base name.
#[macro_export]
macro_rules! kernels {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $name)))),*]
    };
}

#[derive(Clone)]
pub struct Source {
    pub text: String,
    /// Of the text and of every file that it includes.
    pub digest: String,
    /// As it was embedded.
    pub stock: &'static str,
}

#[derive(Clone)]
pub struct Sources(BTreeMap<&'static str, Source>);

/// A copy saved with other line ends is the same kernel.
fn digest_of(text: &str) -> String {
    digest::hex(text.replace('\r', "").as_bytes())
}

fn base_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

fn read(path: &Path) -> Result<String> {
    input::plain_file(path, LARGEST_KERNEL).with_context(|| format!("cannot use {}", path.display()))
}

/// The file that a line of `includer` includes, if it lies beside that or in the working folder.
fn included(line: &str, includer: &Path) -> Option<PathBuf> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?;
    let name = rest.trim_start().strip_prefix(['"', '<'])?.split(['"', '>']).next()?;
    [includer.with_file_name(name), name.into()].iter().find_map(|place| place.canonicalize().ok())
}

/// Adds the text of every file that this one includes, however indirectly.
fn gather(path: &Path, text: &str, seen: &mut BTreeSet<PathBuf>, all: &mut String) -> Result<()> {
    for header in text.lines().filter_map(|line| included(line, path)) {
        if seen.insert(header.clone()) {
            ensure!(seen.len() <= MOST_INCLUDES, "it includes over {MOST_INCLUDES} files; join some");
            let text = read(&header)?;
            *all += &digest_of(&text);
            gather(&header, &text, seen, all)?;
        }
    }
    Ok(())
}

impl Source {
    fn embedded(stock: &'static str) -> Self {
        Self { text: stock.to_owned(), digest: digest_of(stock), stock }
    }

    pub fn is_edited(&self) -> bool {
        self.digest != digest_of(self.stock)
    }

    fn replaced_by(&self, path: &Path) -> Result<Self> {
        let written = read(path)?;
        let mut all = written.clone();
        gather(path, &written, &mut BTreeSet::new(), &mut all)
            .with_context(|| format!("in {}", path.display()))?;
        let digest = digest_of(&all);
        // The driver gets a string, and so does not know which folder it came from.
        let locate = |line: &str| match included(line, path) {
            Some(header) => format!("#include \"{}\"\n", header.display()),
            None => format!("{line}\n"),
        };
        // Some drivers' caches go by this text alone, and would miss a change in an included file.
        let text = written.lines().map(locate).chain([format!("// {digest}")]).collect();
        Ok(Self { text, digest, stock: self.stock })
    }
}

impl Sources {
    pub fn load(embedded: &[(&'static str, &'static str)], folder: Option<&Path>) -> Result<Self> {
        let shared = [("vectors.cl", include_str!("../../kernels/vectors.cl"))];
        let all = embedded.iter().chain(&shared);
        let mut files: BTreeMap<_, _> =
            all.map(|&(path, text)| (base_name(path), Source::embedded(text))).collect();
        let Some(folder) = folder else { return Ok(Self(files)) };
        let is_there = |name: &&str| folder.join(name).symlink_metadata().is_ok();
        let names: Vec<_> = files.keys().copied().collect();
        ensure!(
            names.iter().any(is_there),
            "{} holds none of {}; check --kernel-dir",
            folder.display(),
            names.join(", ")
        );
        for (name, source) in files.iter_mut().filter(|(name, _)| is_there(name)) {
            *source = source.replaced_by(&folder.join(name))?;
        }
        if !files.values().any(Source::is_edited) {
            warn!("the kernels in {} are the same as the embedded ones", folder.display());
        }
        Ok(Self(files))
    }

    pub fn get(&self, file: &str) -> Result<&Source> {
        self.0.get(file).with_context(|| format!("no kernel file is called {file}"))
    }

    /// The text of one program, in which the compiler's messages name each file.
    pub fn joined(&self, files: &[&str], text_of: fn(&Source) -> &str) -> Result<String> {
        files.iter().map(|file| Ok(format!("#line 1 \"{file}\"\n{}\n", text_of(self.get(file)?)))).collect()
    }

    pub fn digests(&self) -> impl Iterator<Item = (String, String)> {
        self.0.iter().map(|(&file, source)| (file.to_owned(), source.digest.clone()))
    }

    pub fn edits(&self) -> impl Iterator<Item = Change> {
        let edited = self.0.iter().filter(|(_, source)| source.is_edited());
        edited.map(|(&file, source)| Change::Edit { file: file.into(), digest: source.digest.clone() })
    }

    /// One digest for all that was edited, if anything was.
    pub fn digest_of_edits(&self) -> Option<String> {
        let edited = self.0.values().filter(|source| source.is_edited());
        let digests: String = edited.map(|source| source.digest.as_str()).collect();
        (!digests.is_empty()).then(|| digest_of(&digests))
    }
}
