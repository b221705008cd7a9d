//! Finding the result files that the arguments name.

use crate::parse::{self, Foreign};
use anyhow::{Context, Result, anyhow, bail};
use common::output::console;
use common::output::format::printable;
use common::record::ResultFile;
use common::warn;
use rayon::prelude::*;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

/// What the sweep itself leaves beside its results.
const SWEEP_FILES: [&str; 2] = ["sweep.txt", "logs"];
const MOST_NOTES: usize = 5;

pub struct Loaded {
    pub path: PathBuf,
    pub file: ResultFile,
}

/// One argument and what it holds.
pub struct Source {
    pub argument: PathBuf,
    pub files: Vec<Loaded>,
}

#[derive(Default)]
struct Walk {
    candidates: Vec<PathBuf>,
    strays: Vec<PathBuf>,
    visited: HashSet<PathBuf>,
}

impl Walk {
    fn visit(&mut self, folder: &Path) -> Result<()> {
        let list =
            || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>();
        let mut paths = list().with_context(|| format!("cannot list {}", folder.display()))?;
        paths.sort();
        for path in paths {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_own = name.starts_with('.')
                || name == "report.html"
                || (SWEEP_FILES.contains(&&*name) && folder.join("sweep.txt").exists());
            // Links may lead in circles, or to a file that is already counted.
            if is_own || fs::canonicalize(&path).is_ok_and(|real| !self.visited.insert(real)) {
                continue;
            }
            if path.is_dir() {
                self.visit(&path)?;
            } else if path.is_file()
                && [".json", ".jsonl", ".ndjson"].iter().any(|end| name.to_lowercase().ends_with(end))
            {
                self.candidates.push(path);
            } else {
                self.strays.push(path);
            }
        }
        Ok(())
    }
}

fn in_file(path: &Path, error: &anyhow::Error) -> anyhow::Error {
    anyhow!("cannot use {}: {error:#}", path.display())
}

fn loaded(path: &Path, runs: Vec<ResultFile>) -> Vec<Loaded> {
    runs.into_iter().map(|file| Loaded { path: path.to_owned(), file }).collect()
}

fn folder(root: &Path) -> Result<Vec<Loaded>> {
    let mut walk = Walk { visited: fs::canonicalize(root).into_iter().collect(), ..Walk::default() };
    walk.visit(root)?;
    let parsed: Vec<_> = walk.candidates.into_par_iter().map(|path| (parse::read(&path), path)).collect();
    let mut files = Vec::new();
    for (outcome, path) in parsed {
        match outcome {
            Ok(runs) => files.extend(loaded(&path, runs)),
            Err(error) if error.is::<Foreign>() => walk.strays.push(path),
            // Going on without it could hide the very row that got slower.
            Err(error) => return Err(in_file(&path, &error)),
        }
    }
    let note = |what: String| console::to_stderr(format_args!("note: passing over {}", printable(&what)));
    for stray in walk.strays.iter().take(MOST_NOTES) {
        note(format!("{}, which is not a result file", stray.display()));
    }
    if walk.strays.len() > MOST_NOTES {
        note(format!("{} more such files in {}", walk.strays.len() - MOST_NOTES, root.display()));
    }
    if files.is_empty() {
        bail!(
            "{} holds no result files; make some with clmark sweep or a benchmark's --json",
            root.display()
        );
    }
    Ok(files)
}

fn one(argument: &Path) -> Result<Source> {
    let files = if argument.is_dir() {
        folder(argument)?
    } else {
        loaded(argument, parse::read(argument).map_err(|error| in_file(argument, &error))?)
    };
    for Loaded { path, file } in files.iter().filter(|loaded| !loaded.file.complete) {
        let problem = match &file.aborted {
            Some(reason) => format!("{} records a run that {reason}", path.display()),
            None => {
                format!("{} is incomplete; using the {} results in it", path.display(), file.results.len())
            }
        };
        warn!("{}", printable(&problem));
    }
    Ok(Source { argument: argument.to_owned(), files })
}

pub fn all(arguments: &[PathBuf]) -> Result<Vec<Source>> {
    if arguments.iter().filter(|argument| argument.as_os_str() == "-").count() > 1 {
        bail!("standard input can be read only once; give the other side as a file");
    }
    arguments.iter().map(|argument| one(argument)).collect()
}
