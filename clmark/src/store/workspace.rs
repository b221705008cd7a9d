//! The folders of one run. Only an unfinished run resumes; any other is moved aside, and nothing is replaced.

use crate::run::process;
use crate::store::folder::{Folder, cannot_write};
use crate::store::manifest::{self, Manifest, State};
use anyhow::{Context, Result, bail};
use common::base::error::BadInput;
use common::base::input::{self, MEGABYTE};
use common::output::lock::Lock;
use common::output::{atomic, console};
use compare::{EARLIER_RUNS, LOGS, MANIFEST, REPORT};
use std::fs;
use std::path::{Path, PathBuf};

const LARGEST_MANIFEST: u64 = 16 * MEGABYTE;

/// One folder of results, with what they are to be measured with.
pub type Part<'a> = (&'a Folder, &'a Manifest);

/// Which earlier run with the same setup and cases is gone on with.
#[derive(Clone, Copy)]
pub enum Reuse {
    Nothing,
    Unfinished,
    /// Also one that another task finished while this one waited.
    AlsoAwaited,
}

pub struct Workspace<'a> {
    parts: Vec<Part<'a>>,
    /// Of the run that this one goes on with.
    pub resumed: Option<State>,
    _lock: Lock,
}

fn entries(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> {
    let found = fs::read_dir(folder).into_iter().flatten().flatten();
    found.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
}

fn is_own_name(name: &str) -> bool {
    [MANIFEST, LOGS].contains(&name)
        || name.strip_prefix("round-").is_some_and(|round| round.parse::<u64>().is_ok())
}

fn manifest_text(folder: &Path) -> Option<String> {
    input::plain_file(&folder.join(MANIFEST), LARGEST_MANIFEST)
        .ok()
        .filter(|text| manifest::is_manifest(text))
}

fn refuse_foreign_files(top: &Path, parts: &[Part]) -> Result<()> {
    let page = top.join(REPORT);
    let is_foreign =
        page.exists() && (!page.is_file() || atomic::holds_other_kind(&page, compare::is_report_page));
    let unclaimed = parts.iter().filter(|(Folder(folder), _)| manifest_text(folder).is_none());
    let in_the_way = unclaimed.flat_map(|(Folder(folder), _)| entries(folder));
    let mut in_the_way = in_the_way.filter(|(name, _)| is_own_name(name) || name.ends_with(".json"));
    if let Some(path) = is_foreign.then_some(page).or_else(|| Some(in_the_way.next()?.1)) {
        bail!(BadInput(format!(
            "{} is not from an earlier run; move it, or choose another --out",
            path.display()
        )));
    }
    Ok(())
}

/// Also says whether it had to wait.
fn lock(top: &Path) -> Result<(Lock, bool)> {
    let (lock, mut has_waited) = (Lock::on(top).with_context(|| cannot_write(top))?, false);
    while !lock.try_take() {
        if !std::mem::replace(&mut has_waited, true) {
            console::to_stderr(format_args!("waiting for another sweep in {}", top.display()));
        }
        process::heed_interruption()?;
        std::thread::sleep(10 * process::POLL);
    }
    Ok((lock, has_waited))
}

/// Moves what an earlier run left into a folder of its own, named by the time.
fn set_aside(top: &Path, parts: &[Part]) -> Result<()> {
    let for_threads = entries(top).filter(|(name, _)| name.parse::<u64>().is_ok()).map(|(_, path)| path);
    let mut folders: Vec<_> =
        parts.iter().map(|(Folder(folder), _)| folder.clone()).chain(for_threads).collect();
    folders.retain(|folder| manifest_text(folder).is_some());
    let mut paths: Vec<_> =
        folders.iter().flat_map(|folder| entries(folder)).filter(|(name, _)| is_own_name(name)).collect();
    paths.extend(entries(top).filter(|(name, _)| name == REPORT));
    // The manifests go last, so that a move which is cut short is taken up again.
    paths.sort_by_key(|(name, path)| (name == MANIFEST, path.clone()));
    paths.dedup();
    if paths.is_empty() {
        return Ok(());
    }
    let time = jiff::Timestamp::now().strftime("%Y-%m-%dT%H-%M-%S%.3fZ").to_string();
    let home = top.join(EARLIER_RUNS).join(time);
    for (_, path) in paths {
        let to = home.join(path.strip_prefix(top)?);
        let moved = to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(&path, &to));
        moved.with_context(|| cannot_write(&to))?;
    }
    console::to_stderr(format_args!("measuring anew; the earlier run is now in {}", home.display()));
    Ok(())
}

/// The state of the run in these folders, if it had the same setup and cases.
fn state_of(parts: &[Part]) -> Option<State> {
    let states = parts.iter().map(|(Folder(folder), manifest)| manifest.state_in(&manifest_text(folder)?));
    states.collect::<Option<Vec<_>>>()?.pop()
}

pub fn would_resume(parts: &[Part]) -> bool {
    state_of(parts).is_some_and(|state| state != State::Finished)
}

impl<'a> Workspace<'a> {
    pub fn open(top: &Path, parts: Vec<Part<'a>>, reuse: Reuse) -> Result<Self> {
        let (lock, has_waited) = lock(top)?;
        refuse_foreign_files(top, &parts)?;
        let resumed = state_of(&parts).filter(|&state| match reuse {
            Reuse::Nothing => false,
            Reuse::Unfinished => state != State::Finished,
            Reuse::AlsoAwaited => state != State::Finished || has_waited,
        });
        if resumed.is_none() {
            set_aside(top, &parts)?;
        }
        let workspace = Self { parts, resumed, _lock: lock };
        workspace.mark(State::Running).map(|()| workspace)
    }

    fn mark(&self, state: State) -> Result<()> {
        self.parts.iter().try_for_each(|(Folder(folder), manifest)| {
            let path = folder.join(MANIFEST);
            let written = fs::create_dir_all(folder)
                .and_then(|()| atomic::replace(&path, manifest.text(state).as_bytes()));
            written.with_context(|| cannot_write(&path))
        })
    }

    /// Passes on an outcome. If the user's input was at fault, the run is not worth resuming.
    pub fn end_if_refused<T>(&self, outcome: Result<T>) -> Result<T> {
        if outcome.as_ref().is_err_and(|error| error.is::<BadInput>()) {
            self.mark(State::Finished)?;
        }
        outcome
    }

    /// Failed cases get one more try. Otherwise a lasting fault would keep the other cases' old figures alive.
    pub fn close(&self, has_errors: bool) -> Result<()> {
        self.mark(if has_errors && self.resumed != Some(State::Failed) {
            State::Failed
        } else {
            State::Finished
        })
    }
}
