//! Kernel files by name: the embedded ones, except where `--kernel-dir` has one of the same name.

use crate::base::digest;
use crate::base::error::BadInput;
use crate::kernel::includes::{Includes, Search, read};
use crate::results::preview::Change;
use crate::warn;
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tempfile::TempDir;

/// Lists files of the calling crate's `kernels` folder for `Benchmark::kernels`. Each then goes by its base name.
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
    /// All that it includes, as one text.
    pub included: String,
    /// The copies of those files, which `text` names.
    _copies: Option<Arc<TempDir>>,
}

#[derive(Clone, Default)]
pub struct Sources(BTreeMap<String, Source>);

const SHARED: [(&str, &str); 2] = [
    ("vectors.cl", include_str!("../../kernels/vectors.cl")),
    ("numa_queue.cl", include_str!("../../kernels/numa_queue.cl")),
];

/// A copy saved with other line ends is the same kernel.
fn digest_of(text: &str) -> String {
    digest::hex(text.replace('\r', "").as_bytes())
}

fn base_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

impl Source {
    pub fn embedded(stock: &str) -> Self {
        Self {
            text: stock.into(),
            digest: digest_of(stock),
            stock: stock.into(),
            stock_digest: digest_of(stock),
            included: String::new(),
            _copies: None,
        }
    }

    /// `stock` is the file that it replaces, or else itself.
    pub fn of_file(path: &Path, stock: &Path, search: Search) -> Result<Self> {
        let includes = Includes::of(path, read(stock).ok() != read(path).ok(), search)?;
        let own = includes.texts().take(1).map(str::to_owned);
        let digest = digest_of(&own.chain(includes.texts().skip(1).map(digest_of)).collect::<String>());
        let (text, copies) = includes.for_compiler()?;
        // Some drivers' caches go by this text alone, and would miss a change in an included file.
        let (text, included) = (format!("{text}// {digest}"), includes.texts().skip(1).collect());
        Ok(Self {
            stock: text.clone(),
            stock_digest: digest.clone(),
            text,
            digest,
            included,
            _copies: copies.map(Arc::new),
        })
    }

    pub fn is_edited(&self) -> bool {
        self.digest != self.stock_digest
    }

    #[must_use]
    pub fn replaced_by(self, edited: Self) -> Self {
        Self { stock: self.stock, stock_digest: self.stock_digest, ..edited }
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
            let (path, search) = (folder.join(name), Search { folders: &[folder], edits: None, options: "" });
            *source = source.clone().replaced_by(Source::of_file(&path, &path, search)?);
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
