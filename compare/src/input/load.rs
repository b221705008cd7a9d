//! Finding the result files that the arguments name.

use crate::input::old_files;
use crate::input::parse::{self, Foreign};
use anyhow::{Context, Result, anyhow, bail};
use common::base::text::printable;
use common::output::console;
use common::results::record::ResultFile;
use common::warn;
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// What a sweep leaves beside its results.
pub const MANIFEST: &str = "sweep.txt";
pub const LOGS: &str = "logs";
pub const REPORT: &str = "report.html";
/// The runs that later ones took the place of. A comparison reads them only where they are named.
pub const EARLIER_RUNS: &str = "earlier-runs";
const MOST_NOTES: usize = 5;

pub struct Loaded {
    pub path: PathBuf,
    /// The folder of the sweep, or of the side of an A/B test, that it is a part of.
    pub sweep: Option<PathBuf>,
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
    superseded: Vec<PathBuf>,
}

fn is_own(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.')
        || name == REPORT
        || ([MANIFEST, LOGS].contains(&&*name) && path.with_file_name(MANIFEST).exists())
}

impl Walk {
    fn of(root: &Path, with_earlier_runs: bool) -> Result<Self> {
        let (mut walk, mut superseded) = (Self::default(), Vec::new());
        let mut visited: HashSet<_> = fs::canonicalize(root).into_iter().collect();
        let entries = WalkDir::new(root).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
        let wanted = entries.filter_entry(|entry| {
            let is_superseded = !with_earlier_runs && entry.file_name() == EARLIER_RUNS;
            superseded.extend(is_superseded.then(|| entry.path().to_owned()));
            // A link may lead to a file that is already counted.
            let mut is_new = || fs::canonicalize(entry.path()).is_ok_and(|real| visited.insert(real));
            !is_superseded && !is_own(entry.path()) && is_new()
        });
        for entry in wanted {
            let path = match entry {
                Ok(entry) => entry.into_path(),
                Err(error) if error.loop_ancestor().is_some() => continue,
                // A link that leads nowhere.
                Err(error) if error.path().is_some_and(|path| !path.exists()) => {
                    error.path().unwrap_or(root).into()
                }
                Err(error) => return Err(error).with_context(|| format!("cannot list {}", root.display())),
            };
            let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
            if path.is_file() && ["json", "jsonl", "ndjson"].iter().any(|known| ending == *known) {
                walk.candidates.push(path);
            } else if !path.is_dir() {
                walk.strays.push(path);
            }
        }
        Ok(Self { superseded, ..walk })
    }

    fn tell_of_rest(&self) {
        let note = |what: String| console::to_stderr(format_args!("note: passing over {}", printable(&what)));
        for earlier in self.superseded.iter().take(MOST_NOTES) {
            note(format!("{}; name a folder in it to use that run", earlier.display()));
        }
        for stray in self.strays.iter().take(MOST_NOTES) {
            note(format!("{}, which is not a result file", stray.display()));
        }
        if self.strays.len() > MOST_NOTES {
            note(format!("{} more such files", self.strays.len() - MOST_NOTES));
        }
    }
}

fn in_file(path: &Path, error: &anyhow::Error) -> anyhow::Error {
    anyhow!("cannot use {}: {error:#}", path.display())
}

fn loaded(path: &Path, mut runs: Vec<ResultFile>) -> Vec<Loaded> {
    runs.iter_mut().for_each(old_files::complete);
    let sweep = path.ancestors().nth(2).filter(|folder| folder.join(MANIFEST).is_file()).map(Path::to_owned);
    runs.into_iter().map(|file| Loaded { path: path.to_owned(), sweep: sweep.clone(), file }).collect()
}

/// `None` if it is some other JSON.
fn found_file(path: &Path) -> Result<Option<Vec<Loaded>>> {
    match parse::read(path) {
        Ok(runs) => Ok(Some(loaded(path, runs))),
        Err(error) if error.is::<Foreign>() => Ok(None),
        // Going on without it could hide the very row that got slower.
        Err(error) => Err(in_file(path, &error)),
    }
}

fn no_results<T>(place: &Path) -> Result<T> {
    bail!("{} holds no result files; make some with clmark sweep or a benchmark's --json", place.display())
}

fn folder(root: &Path) -> Result<Vec<Loaded>> {
    let mut walk = Walk::of(root, false)?;
    let parsed: Vec<_> = walk.candidates.par_iter().map(|path| (found_file(path), path)).collect();
    let mut files = Vec::new();
    for (outcome, path) in parsed {
        match outcome? {
            Some(runs) => files.extend(runs),
            None => walk.strays.push(path.clone()),
        }
    }
    walk.tell_of_rest();
    if files.is_empty() { no_results(root) } else { Ok(files) }
}

/// The folder that holds the file's round, if it is in one.
pub fn sweep_of(path: &Path) -> Option<&Path> {
    let is_in_round = path.parent()?.file_name()?.to_string_lossy().starts_with("round-");
    path.ancestors().nth(2).filter(|folder| is_in_round || folder.join(MANIFEST).is_file())
}

/// Reads sweep after sweep, earlier runs too, and keeps only what `reduce` makes of each. A loose file stands alone.
pub fn each_sweep<T: Send>(
    arguments: &[PathBuf],
    reduce: impl Fn(Vec<Loaded>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (mut walk, mut reduced) = (Walk::default(), Vec::new());
    for argument in arguments {
        if argument.is_dir() {
            let Walk { candidates, strays, .. } = Walk::of(argument, true)?;
            walk.candidates.extend(candidates);
            walk.strays.extend(strays);
        } else if sweep_of(argument).is_some() {
            walk.candidates.push(argument.clone());
        } else {
            reduced.push(reduce(one(argument)?.files)?);
        }
    }
    let mut sweeps = BTreeMap::<&Path, BTreeSet<&PathBuf>>::new();
    for path in &walk.candidates {
        sweeps.entry(sweep_of(path).unwrap_or(path)).or_default().insert(path);
    }
    let read = |(_, paths): (&Path, BTreeSet<&PathBuf>)| {
        let (mut files, mut strays) = (Vec::new(), Vec::new());
        for path in paths {
            found_file(path)?.map_or_else(|| strays.push(path.clone()), |runs| files.extend(runs));
        }
        Ok(((!files.is_empty()).then(|| reduce(files)).transpose()?, strays))
    };
    for (sweep, strays) in sweeps.into_par_iter().map(read).collect::<Result<Vec<_>>>()? {
        reduced.extend(sweep);
        walk.strays.extend(strays);
    }
    walk.tell_of_rest();
    if reduced.is_empty() { no_results(&arguments[0]) } else { Ok(reduced) }
}

fn one(argument: &Path) -> Result<Source> {
    let files = if argument.is_dir() {
        folder(argument)?
    } else {
        loaded(argument, parse::read(argument).map_err(|error| in_file(argument, &error))?)
    };
    let mut unfinished = files.iter().filter(|loaded| !loaded.file.complete);
    for Loaded { path, file, .. } in unfinished.by_ref().take(MOST_NOTES) {
        let problem = match &file.aborted {
            Some(reason) => format!("{} records a run that {reason}", path.display()),
            None => {
                format!("{} is incomplete; using the {} results in it", path.display(), file.results.len())
            }
        };
        warn!("{}", printable(&problem));
    }
    if let more @ 1.. = unfinished.count() {
        warn!("and {more} more of the runs did not finish");
    }
    Ok(Source { argument: argument.to_owned(), files })
}

pub fn all(arguments: &[PathBuf]) -> Result<Vec<Source>> {
    if arguments.iter().filter(|argument| argument.as_os_str() == "-").count() > 1 {
        bail!("standard input can be read only once; give the other side as a file");
    }
    arguments.iter().map(|argument| one(argument)).collect()
}
