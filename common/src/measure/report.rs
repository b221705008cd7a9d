//! Collecting the records of a run.

use crate::device::Device;
use crate::kernel::config::Config;
use crate::measure::instance::Instance;
use crate::output::console;
use crate::output::result_file::ResultWriter;
use crate::results::flag::Flag;
use crate::results::outcome::Outcome;
use crate::results::record::{Record, ResultFile};
use crate::warn;
use anyhow::{Result, anyhow};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Names the file in which a supervised run leaves what is to be its result file if it crashes.
pub(crate) const CRASH_FILE_VARIABLE: &str = "CLMARK_CRASH_FILE";

/// The records of this run, shared with the thread that answers Ctrl-C.
#[derive(Clone)]
pub struct Report {
    writer: Arc<Mutex<ResultWriter>>,
    /// Still within reach while the writer waits on a pipe.
    copy: Arc<Mutex<ResultFile>>,
}

impl Report {
    pub(crate) fn new(file: ResultFile, path: Option<&Path>) -> Result<Self> {
        let writer = Arc::new(Mutex::new(ResultWriter::new(file.clone(), path)?));
        Ok(Self { writer, copy: Arc::new(Mutex::new(file)) })
    }

    pub(crate) fn writer(&self) -> MutexGuard<'_, ResultWriter> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn copy(&self) -> MutexGuard<'_, ResultFile> {
        self.copy.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells the supervisor, if there is one, which instances a crash would now be the end of.
    pub(crate) fn announce(&self, running: &[Instance], device: &Device) {
        let Some(path) = std::env::var_os(CRASH_FILE_VARIABLE) else { return };
        let mut file = self.copy().clone();
        let crashed = |instance: &Instance| Record {
            outcome: Outcome::default(),
            ..instance.record(device, Config::default(), &Err(anyhow!("it crashed")))
        };
        file.results.extend(running.iter().map(crashed));
        // Without it, a crash is still reported.
        let _ = serde_json::to_vec(&file).map(|bytes| std::fs::write(path, bytes));
    }

    /// Tells the supervisor that the result file is finished.
    pub(crate) fn release(&self) {
        // There is none if no instance was announced.
        let _ = std::env::var_os(CRASH_FILE_VARIABLE).map(std::fs::remove_file);
    }

    /// Records why an instance could not start.
    pub(crate) fn refuse(&self, instance: &Instance, device: &Device, reason: anyhow::Error) {
        self.push(instance.record(device, Config::default(), &Err(reason)));
    }

    pub(crate) fn push(&self, record: Record) {
        if let Outcome::Fail { reason, .. } | Outcome::Error { reason } = &record.outcome {
            console::to_stderr(format_args!("error: {} {}: {reason}", record.name, record.variant));
        }
        self.copy().results.push(record.clone());
        self.writer().add(record);
    }

    /// Changes records that are in already.
    pub(crate) fn revise(&self, change: impl FnOnce(&mut Vec<Record>)) {
        let mut records = self.copy().results.clone();
        change(&mut records);
        self.copy().results.clone_from(&records);
        self.writer().replace(records);
    }

    pub(crate) fn warn_of_flags(&self) {
        let writer = self.writer();
        let raised = Flag::ALL.iter().filter(|&&flag| writer.records().iter().any(|record| record.has(flag)));
        raised.filter_map(|flag| flag.advice()).for_each(|advice| warn!("{advice}"));
    }
}
