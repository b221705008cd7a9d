//! A folder of results: its layout, its lock, and the records of runs that died.

use crate::cases::Case;
use crate::manifest::Manifest;
use crate::process::{self, Process};
use crate::setup::Setup;
use anyhow::{Context, Result, bail};
use common::exit::{self, BadInput};
use common::output::format::printable;
use common::output::{atomic, console, json};
use common::record::{DAMAGED_CACHE, Host, Record, ResultFile, SCHEMA_VERSION, Status, Tool};
use common::{digest, warn};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

const LONGEST_SLUG: usize = 80;

/// A file name for any text. Where it cannot keep the text's letters as they are, a digest tells texts apart.
pub fn slug(text: &str) -> String {
    let mut slug = String::new();
    for character in text.replace("--", "").replace('^', "p").chars() {
        if character.is_alphanumeric() || "._".contains(character) {
            slug.push(character);
        } else if !slug.ends_with('-') {
            slug.push('-');
        }
    }
    if text.is_ascii() && slug.len() <= LONGEST_SLUG {
        return slug;
    }
    let kept: String = slug
        .char_indices()
        .take_while(|&(at, _)| at < LONGEST_SLUG)
        .map(|(_, character)| character)
        .collect();
    format!("{}-{:.8}", kept.trim_end_matches('-'), digest::hex(text.as_bytes()))
}

pub struct Folder(pub PathBuf);

/// The files of one run of one case.
pub struct Slot {
    pub result: PathBuf,
    death: PathBuf,
    pub log: PathBuf,
}

#[cfg(unix)]
fn try_lock(file: &File) -> std::io::Result<()> {
    // SAFETY: the descriptor is open, and `flock` touches no memory.
    match unsafe { libc::flock(std::os::fd::AsRawFd::as_raw_fd(file), libc::LOCK_EX | libc::LOCK_NB) } {
        0 => Ok(()),
        _ => Err(std::io::Error::last_os_error()),
    }
}

#[cfg(not(unix))]
fn try_lock(_: &File) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}; free some space or choose another --out", path.display())
}

pub fn write_result(path: &Path, file: &ResultFile) -> Result<()> {
    atomic::replace(path, json::pretty(file)?.as_bytes()).with_context(|| cannot_write(path))
}

pub fn read_result(path: &Path) -> Option<ResultFile> {
    compare::read(path).ok()?.pop()
}

impl Folder {
    /// Waits for the folder to be free. It is ours until the file is closed.
    pub fn lock(&self) -> Result<File> {
        let open = || File::options().create(true).append(true).open(self.0.join(".lock"));
        let file =
            fs::create_dir_all(&self.0).and_then(|()| open()).with_context(|| cannot_write(&self.0))?;
        let mut announced = false;
        while let Err(error) = try_lock(&file) {
            if error.kind() != std::io::ErrorKind::WouldBlock {
                warn!("this file system has no locks; going on without one");
                break;
            }
            if !std::mem::replace(&mut announced, true) {
                console::to_stderr(format_args!("waiting for another sweep in {}", self.0.display()));
            }
            process::heed_interruption()?;
            std::thread::sleep(10 * process::POLL);
        }
        Ok(file)
    }

    /// Refuses to mix these cases with results of another setup.
    pub fn require_same_setup(&self, setup: &Setup, cases: &[Case]) -> Result<()> {
        let (now, path) = (Manifest::of(setup, cases)?, self.0.join("sweep.txt"));
        let text = fs::read_to_string(&path).unwrap_or_default();
        let mut kept = Manifest::parse(&if text.is_empty() { now.to_string() } else { text.clone() });
        let changes =
            kept.against(&now).map(|line| ("was", line)).chain(now.against(&kept).map(|line| ("now", line)));
        let changes: String =
            changes.map(|(when, line)| format!("\n  {when}: {}", printable(line))).collect();
        if !changes.is_empty() {
            bail!(BadInput(format!(
                "{} holds a sweep with another device, driver or build; choose another --out, or delete it{changes}",
                self.0.display()
            )));
        }
        if kept.absorb(now) || text.is_empty() {
            let written = fs::create_dir_all(&self.0)
                .and_then(|()| atomic::replace(&path, kept.to_string().as_bytes()));
            written.with_context(|| cannot_write(&path))?;
        }
        Ok(())
    }

    pub fn slot(&self, round: u64, case: &Case) -> Slot {
        let in_round = |ending: &str| self.0.join(format!("round-{round}/{}{ending}", case.stem));
        Slot {
            result: in_round(".json"),
            death: in_round(".aborted.json"),
            log: self.0.join(format!("logs/{round}-{}.log", case.stem)),
        }
    }
}

impl Slot {
    /// The results, if the run ended by itself.
    pub fn finished(&self) -> Option<ResultFile> {
        read_result(&self.result).filter(|file| file.complete && !self.death.exists())
    }

    /// Removes what an earlier try left, and opens the log.
    pub fn clear(&self) -> Result<File> {
        let prepare = || {
            [&self.result, &self.log]
                .iter()
                .filter_map(|path| path.parent())
                .try_for_each(fs::create_dir_all)?;
            [&self.result, &self.log]
                .into_iter()
                .filter(|path| path.exists())
                .try_for_each(fs::remove_file)?;
            File::options().create(true).append(true).open(&self.log)
        };
        prepare().with_context(|| cannot_write(&self.log))
    }

    /// Runs a case from start to end. `None` is a time-out.
    pub fn run(&self, setup: &Setup, case: &Case, json: &Path) -> Result<Option<ExitStatus>> {
        let (log, mut command) = (self.clear()?, setup.command(case, json));
        command.stdout(log.try_clone()?).stderr(log);
        Process::start(command)?.wait(setup.timeout)
    }

    fn cause_of_death(&self, setup: &Setup, status: Option<ExitStatus>, is_complete: bool) -> Option<String> {
        let Some(status) = status else {
            return Some(format!("timed out after {} s", setup.timeout.as_secs()));
        };
        if let Some(signal) = process::fatal_signal(status) {
            let may_be_cache = [libc::SIGABRT, libc::SIGSEGV].contains(&signal);
            return Some(format!(
                "crashed with signal {signal}{}",
                if may_be_cache { format!(" (if it recurs, {DAMAGED_CACHE})") } else { String::new() }
            ));
        }
        let log = String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned();
        let last =
            log.lines().rfind(|line| line.starts_with("error")).or(log.lines().last()).unwrap_or_default();
        (!is_complete)
            .then(|| format!("ended with status {}: {}", status.code().unwrap_or_default(), printable(last)))
    }

    /// Writes the result file that a dead process could not, and returns how it died.
    pub fn settle(&self, setup: &Setup, case: &Case, status: Option<ExitStatus>) -> Result<Option<String>> {
        let is_complete = read_result(&self.result).is_some_and(|file| file.complete);
        let Some(cause) = self.cause_of_death(setup, status, is_complete) else {
            return self
                .death
                .exists()
                .then(|| fs::remove_file(&self.death))
                .transpose()
                .map(|_| None)
                .with_context(|| cannot_write(&self.death));
        };
        let record = Record {
            name: case.words.to_string(),
            variant: "all".into(),
            reason: Some(cause.clone()),
            ..Record::default()
        };
        let file = ResultFile {
            schema_version: SCHEMA_VERSION,
            benchmark: case.benchmark().into(),
            tool: Tool::default(),
            command: case.words.0.clone(),
            started: format!("{:.0}", jiff::Timestamp::now()),
            complete: false,
            aborted: Some(cause.clone()),
            attribution: None,
            host: Host { label: setup.label.clone(), ..Host::default() },
            results: vec![record],
        };
        write_result(&self.death, &file).map(|()| Some(cause))
    }
}

/// The worst that has happened in some runs.
#[derive(Default)]
pub struct Tally {
    worst: Option<Status>,
    something_ran: bool,
}

impl Tally {
    pub fn add(&mut self, slot: &Slot) {
        let records = read_result(&slot.result).map(|file| file.results).unwrap_or_default();
        self.something_ran |= records.iter().any(|record| !record.samples_s.is_empty());
        let statuses =
            records.iter().map(|record| record.status).chain(slot.death.exists().then_some(Status::Error));
        self.worst = self.worst.max(statuses.max());
    }

    /// Prints what went wrong, if anything did, and gives the exit status.
    pub fn conclude(&self, folder: &Path) -> u8 {
        let (status, problem) = match self.worst {
            Some(Status::Fail) => (exit::WRONG_RESULT, "some results were wrong"),
            Some(Status::Error) => (exit::SYSTEM_ERROR, "some cases failed or did not finish"),
            _ if !self.something_ran => (exit::SYSTEM_ERROR, "no case could run on this device"),
            _ => return exit::PASSED,
        };
        console::to_stderr(format_args!(
            "error: {problem}; the reasons are in the logs under {}",
            folder.display()
        ));
        status
    }
}
