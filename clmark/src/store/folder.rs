//! A folder of results: its layout, and the records of runs that died.

use crate::cases::list::CaseLine;
use crate::run::launcher::Launcher;
use crate::run::process::{self, Process};
use anyhow::{Context, Result};
use common::base::input;
use common::base::text::{abridged, printable};
use common::output::{atomic, json};
use common::results::outcome::{Outcome, Status};
use common::results::record::{Host, Record, ResultFile, SCHEMA_VERSION, Tool};
use std::fs::{self, File};
use std::io::{Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

/// How much of a dead run's log is quoted.
const LAST_LINES: usize = 3;
const LAST_BYTES: u64 = 4096;

pub struct Folder(pub PathBuf);

/// The files of one run of one case.
pub struct Slot {
    pub result: PathBuf,
    death: PathBuf,
    pub log: PathBuf,
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}; free some space or choose another --out", path.display())
}

pub fn write_result(path: &Path, file: &ResultFile) -> Result<()> {
    atomic::replace(path, json::pretty(file)?.as_bytes()).with_context(|| cannot_write(path))
}

pub fn read_result(path: &Path) -> Option<ResultFile> {
    compare::read(path).ok()?.pop()
}

impl Folder {
    pub fn slot(&self, round: u64, case: &CaseLine) -> Slot {
        let in_round = |ending: &str| self.0.join(format!("round-{round}/{}{ending}", case.stem));
        Slot {
            result: in_round(".json"),
            death: in_round(".aborted.json"),
            log: self.0.join(compare::LOGS).join(format!("{round}-{}.log", case.stem)),
        }
    }
}

impl Slot {
    pub fn records(&self) -> Vec<Record> {
        read_result(&self.result).map(|file| file.results).unwrap_or_default()
    }

    /// What its process wrote, and how that died, if it did.
    pub fn files(&self) -> Vec<ResultFile> {
        [&self.result, &self.death].into_iter().filter_map(|path| read_result(path)).collect()
    }

    /// The record of how its process died, if it did.
    pub fn death(&self) -> Option<Record> {
        read_result(&self.death)?.results.pop()
    }

    /// Whether it ended by itself, with nothing that another try could cure.
    pub fn is_done(&self) -> bool {
        let is_final = |record: &Record| record.status() != Status::Error && !record.does_not_fit();
        !self.death.exists()
            && read_result(&self.result)
                .is_some_and(|file| file.complete && file.results.iter().all(is_final))
    }

    /// Removes what an earlier try left.
    pub fn discard(&self) -> Result<()> {
        let mut left = [&self.result, &self.death, &self.log].into_iter().filter(|path| path.exists());
        left.try_for_each(|path| fs::remove_file(path).with_context(|| cannot_write(path)))
    }

    /// Makes way for another try, and opens its log.
    pub fn clear(&self) -> Result<File> {
        self.discard()?;
        let mut folders = [&self.result, &self.log].into_iter().filter_map(|path| path.parent());
        let log = folders
            .try_for_each(fs::create_dir_all)
            .and_then(|()| File::options().create(true).append(true).open(&self.log));
        log.with_context(|| cannot_write(&self.log))
    }

    /// Runs a case from start to end. `None` is a time-out.
    pub fn run(&self, launcher: &Launcher, case: &CaseLine, json: &Path) -> Result<Option<ExitStatus>> {
        let (log, mut command) = (self.clear()?, launcher.command(case, json));
        command.stdout(log.try_clone()?).stderr(log);
        Process::start(command)?.wait(launcher.timeout)
    }

    /// Our own error message if the log has one, and otherwise whatever came last.
    fn last_words(&self) -> Option<String> {
        let mut log = File::open(&self.log).ok()?;
        log.seek(SeekFrom::Start(log.metadata().ok()?.len().saturating_sub(LAST_BYTES))).ok()?;
        let text = input::decode(&input::bytes_from(log, 2 * LAST_BYTES).ok()?);
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let words = match lines.last()? {
            last if last.starts_with("error") => (*last).to_owned(),
            _ => lines[lines.len().saturating_sub(LAST_LINES)..].join(" | "),
        };
        Some(printable(&abridged(&words)))
    }

    /// Says how its process ended. `None` is a time-out, after `limit`.
    pub fn cause_of_death(&self, status: Option<ExitStatus>, limit: Duration) -> String {
        let ending = match status.map(|status| (process::crash(status), status.code())) {
            None => format!("timed out after {} s", limit.as_secs()),
            Some((Some(crash), _)) => format!("crashed with {crash}"),
            Some((_, code)) => format!("ended with status {}", code.unwrap_or_default()),
        };
        ending + &self.last_words().map(|words| format!("; its log ends: {words}")).unwrap_or_default()
    }

    /// Writes the result file that a dead process could not, and returns how it died.
    pub fn settle(
        &self,
        launcher: &Launcher,
        case: &CaseLine,
        status: Option<ExitStatus>,
    ) -> Result<Option<String>> {
        let has_exited = status.is_some_and(|status| process::crash(status).is_none());
        if has_exited && read_result(&self.result).is_some_and(|file| file.complete) {
            return Ok(None);
        }
        let cause = self.cause_of_death(status, launcher.timeout);
        let record = Record {
            name: case.words.to_string(),
            variant: "all".into(),
            outcome: Outcome::Error { reason: cause.clone() },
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
            host: Host { label: launcher.label.clone(), ..Host::default() },
            results: vec![record],
        };
        write_result(&self.death, &file).map(|()| Some(cause))
    }
}
