//! Turning measurements into records, and collecting them.

use crate::config::Config;
use crate::device::Device;
use crate::exit::{self, Unsupported};
use crate::flag::Flag;
use crate::harness::Measurement;
use crate::output::console;
use crate::output::result_file::ResultWriter;
use crate::record::{Fields, Rate, Record, ResultFile, Status, Work};
use crate::verify::Verdict;
use crate::{stats, warn};
use anyhow::Result;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A piece of work, whatever device runs it.
#[derive(Clone, Debug)]
pub struct Case {
    pub name: String,
    pub variant: &'static str,
    pub params: Fields,
    pub work: Work,
    /// The rate is this amount over the median time, in billions, with this unit.
    pub rated: (u64, &'static str),
}

impl Case {
    pub fn title(&self) -> String {
        format!("{} {}", self.name, self.variant)
    }

    pub fn record(&self, device: &Device, config: Config, outcome: &Result<Measurement>) -> Record {
        let mut record = Record {
            name: self.name.clone(),
            variant: self.variant.into(),
            params: self.params.clone(),
            device: device.record.clone(),
            config: config.fields,
            sources: config.sources,
            emulated: config.emulated,
            work: self.work,
            ..Record::default()
        };
        match outcome {
            Ok(measurement) => {
                self.fill(&mut record, measurement);
                config.flags.into_iter().for_each(|flag| record.raise(flag));
            }
            Err(error) => {
                record.status = if error.is::<Unsupported>() { Status::Unsupported } else { Status::Error };
                record.reason = Some(format!("{error:#}"));
            }
        }
        record
    }

    fn fill(&self, record: &mut Record, Measurement { timings, verdict }: &Measurement) {
        record.samples_s = timings.wall_s();
        record.median_s = Some(timings.median_s());
        match timings.device_s() {
            Some(device_s) => record.device_samples_s = device_s,
            None => record.raise(Flag::DeviceTimer),
        }
        let uncertainty = stats::median_uncertainty(&record.samples_s);
        if uncertainty > stats::NOISY {
            record.raise(if uncertainty > stats::TOO_NOISY { Flag::TooNoisy } else { Flag::Noisy });
        }
        (record.status, record.check, record.reason) = match verdict {
            Verdict::Pass(passed) => {
                let (amount, unit) = self.rated;
                record.rate = (uncertainty <= stats::TOO_NOISY)
                    .then(|| Rate { value: amount as f64 / timings.median_s() / 1e9, unit: unit.into() });
                (Status::Pass, Some(passed.check()), None)
            }
            Verdict::Fail(check, reason) => (Status::Fail, Some(*check), Some(reason.clone())),
            Verdict::Unverified(reason) => (Status::Unverified, None, Some(reason.clone())),
        };
    }
}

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

    /// Records how a case ended, and passes on its measurement if it ran.
    pub fn add(
        &self,
        case: &Case,
        device: &Device,
        config: Config,
        outcome: Result<Measurement>,
    ) -> Option<Measurement> {
        self.push(case.record(device, config, &outcome));
        outcome.ok()
    }

    pub(crate) fn push(&self, record: Record) {
        if let (Status::Fail | Status::Error, Some(reason)) = (record.status, &record.reason) {
            console::to_stderr(format_args!("error: {} {}: {reason}", record.name, record.variant));
        }
        self.copy().results.push(record.clone());
        self.writer().add(record);
    }

    pub(crate) fn warn_of_flags(&self) {
        let writer = self.writer();
        let raised = Flag::ALL.iter().filter(|&&flag| writer.records().iter().any(|record| record.has(flag)));
        raised.filter_map(|flag| flag.advice()).for_each(|advice| warn!("{advice}"));
    }

    pub(crate) fn exit_status(&self, forgive_wrong_results: bool) -> u8 {
        let counts = |status: &Status| !(forgive_wrong_results && *status == Status::Fail);
        match self.writer().records().iter().map(|record| record.status).filter(counts).max() {
            Some(Status::Fail) => exit::WRONG_RESULT,
            Some(Status::Error) => exit::SYSTEM_ERROR,
            _ => exit::PASSED,
        }
    }
}
