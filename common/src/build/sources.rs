//! Kernel files by name: the embedded ones, except where `--kernel-dir` has one of the same name.

use crate::base::digest;
use crate::base::error::BadInput;
use crate::base::input::{self, MEGABYTE};
use crate::results::preview::Change;
use crate::warn;
use anyhow::{Context, Result, bail, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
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
    /// The text and the digest that it has without `--kernel-dir`.
    pub stock: String,
    stock_digest: String,
}

#[derive(Clone, Default)]
pub struct Sources(BTreeMap<String, Source>);

const SHARED: [(&str, &str); 2] = [
    ("vectors.cl", include_str!("../../kernels/vectors.cl")),
    ("dealing.cl", include_str!("../../kernels/dealing.cl")),
];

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

/// The file that a line includes, from the first of these folders that has it.
fn included<'a>(line: &str, mut folders: impl Iterator<Item = &'a Path>) -> Option<PathBuf> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?;
    let name = rest.trim_start().strip_prefix(['"', '<'])?.split(['"', '>']).next()?;
    folders.find_map(|folder| folder.join(name).canonicalize().ok())
}

/// Adds the digest of a header and of every file that it includes, however indirectly.
fn gather(header: PathBuf, folders: &[&Path], seen: &mut BTreeSet<PathBuf>, all: &mut String) -> Result<()> {
    if !seen.insert(header.clone()) {
        return Ok(());
    }
    ensure!(seen.len() <= MOST_INCLUDES, "it includes over {MOST_INCLUDES} files; join some");
    let text = read(&header)?;
    *all += &digest_of(&text);
    let mut inner = text
        .lines()
        .filter_map(|line| included(line, header.parent().into_iter().chain(folders.iter().copied())));
    inner.try_for_each(|inner| gather(inner, folders, seen, all))
}

impl Source {
    pub fn embedded(stock: &str) -> Self {
        Self {
            text: stock.into(),
            digest: digest_of(stock),
            stock: stock.into(),
            stock_digest: digest_of(stock),
        }
    }

    /// What it includes is looked for in these folders, and then in the working one.
    pub fn of_file(path: &Path, folders: &[&Path]) -> Result<Self> {
        let (written, folders) = (read(path)?, [folders, &[Path::new(".")]].concat());
        let find = |line: &str| included(line, folders.iter().copied());
        let (mut all, mut seen) = (written.clone(), BTreeSet::new());
        let gathered = written
            .lines()
            .filter_map(find)
            .try_for_each(|header| gather(header, &folders, &mut seen, &mut all));
        gathered.with_context(|| format!("in {}", path.display()))?;
        let digest = digest_of(&all);
        // The driver gets a string, and so does not know which folder it came from.
        let locate = |line: &str| match find(line) {
            Some(header) => format!("#include \"{}\"\n", header.display()),
            None => format!("{line}\n"),
        };
        // Some drivers' caches go by this text alone, and would miss a change in an included file.
        let text: String = written.lines().map(locate).chain([format!("// {digest}")]).collect();
        Ok(Self { stock: text.clone(), stock_digest: digest.clone(), text, digest })
    }

    pub fn is_edited(&self) -> bool {
        self.digest != self.stock_digest
    }

    #[must_use]
    pub fn replaced_by(self, edited: Self) -> Self {
        Self { text: edited.text, digest: edited.digest, ..self }
    }
}

/// Writes the embedded kernels into a folder, for editing. No file that differs from them is replaced.
pub fn write_out(embedded: &[(&str, &str)], folder: &Path) -> Result<usize> {
    let files: Vec<_> =
        embedded.iter().chain(&SHARED).map(|&(name, text)| (folder.join(base_name(name)), text)).collect();
    let is_in_the_way = |(path, text): &&(PathBuf, &str)| {
        path.symlink_metadata().is_ok() && !read(path).is_ok_and(|own| digest_of(&own) == digest_of(text))
    };
    if let Some((path, _)) = files.iter().find(is_in_the_way) {
        bail!(BadInput(format!(
            "--write-kernels would replace {}, which differs; name another folder",
            path.display()
        )));
    }
    let written = fs::create_dir_all(folder)
        .and_then(|()| files.iter().try_for_each(|(path, text)| fs::write(path, text)));
    written.with_context(|| {
        format!("cannot write {}; give --write-kernels a writable folder", folder.display())
    })?;
    Ok(files.len())
}

impl Sources {
    pub fn load(embedded: &[(&str, &str)], folder: Option<&Path>) -> Result<Self> {
        let all = embedded.iter().chain(&SHARED);
        let mut files: BTreeMap<_, _> =
            all.map(|&(path, text)| (base_name(path).to_owned(), Source::embedded(text))).collect();
        let Some(folder) = folder else { return Ok(Self(files)) };
        let is_there = |name: &String| folder.join(name).symlink_metadata().is_ok();
        let names: Vec<_> = files.keys().cloned().collect();
        ensure!(
            names.iter().any(is_there),
            "{} holds none of {}; check --kernel-dir",
            folder.display(),
            names.join(", ")
        );
        for (name, source) in files.iter_mut().filter(|(name, _)| is_there(name)) {
            *source = source.clone().replaced_by(Source::of_file(&folder.join(name), &[folder])?);
        }
        if !files.values().any(Source::is_edited) {
            warn!("the kernels in {} are the same as the embedded ones", folder.display());
        }
        Ok(Self(files))
    }

    pub fn add(&mut self, name: String, source: Source) {
        self.0.insert(name, source);
    }

    pub fn get(&self, file: &str) -> Result<&Source> {
        self.0.get(file).with_context(|| format!("no kernel file is called {file}"))
    }

    /// The text of one program, in which the compiler's messages name each file.
    pub fn joined(&self, files: &[&str], text_of: fn(&Source) -> &str) -> Result<String> {
        files.iter().map(|file| Ok(format!("#line 1 \"{file}\"\n{}\n", text_of(self.get(file)?)))).collect()
    }

    pub fn digests(&self) -> impl Iterator<Item = (String, String)> {
        self.0.iter().map(|(file, source)| (file.clone(), source.digest.clone()))
    }

    pub fn edits(&self) -> impl Iterator<Item = Change> {
        let edited = self.0.iter().filter(|(_, source)| source.is_edited());
        edited.map(|(file, source)| Change::Edit { file: file.clone(), digest: source.digest.clone() })
    }

    /// One digest for all that was edited, if anything was.
    pub fn digest_of_edits(&self) -> Option<String> {
        let edited = self.0.values().filter(|source| source.is_edited());
        let digests: String = edited.map(|source| source.digest.as_str()).collect();
        (!digests.is_empty()).then(|| digest_of(&digests))
    }
}
