//! Collecting the records of a run.

use crate::build::config::Config;
use crate::device::Device;
use crate::measure::case::Case;
use crate::output::console;
use crate::output::result_file::ResultWriter;
use crate::results::flag::Flag;
use crate::results::record::{Record, ResultFile, Status};
use crate::warn;
use anyhow::Result;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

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

    /// Records why a case could not start.
    pub(crate) fn refuse(&self, case: &Case, device: &Device, reason: anyhow::Error) {
        self.push(case.record(device, Config::default(), &Err(reason)));
    }

    pub(crate) fn push(&self, record: Record) {
        if let (Status::Fail | Status::Error, Some(reason)) = (record.status, &record.reason) {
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
