//! What a run left, and what tests usually require of it.

use crate::results::outcome::Status;
use crate::results::record::{Record, ResultFile};
use std::{fmt, fs};
use tempfile::TempDir;

pub struct Output {
    line: String,
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub peak_kib: u64,
    pub folder: TempDir,
}

impl fmt::Display for Output {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "`{}` ended with {:?}\n{}\n{}", self.line, self.code, self.stdout, self.stderr)
    }
}

impl Output {
    pub(super) fn collect(line: String, code: Option<i32>, peak_kib: u64, folder: TempDir) -> Self {
        let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
        Self { line, code, stdout: read("stdout"), stderr: read("stderr"), peak_kib, folder }
    }

    /// A file that the run wrote; empty if it wrote none.
    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap_or_default()
    }

    pub fn file(&self) -> ResultFile {
        serde_json::from_str(&self.text("out.json"))
            .unwrap_or_else(|error| panic!("{error} in the result of {self}"))
    }

    /// The records of a run that must have exited 0 with at least one.
    #[track_caller]
    pub fn records(&self) -> Vec<Record> {
        assert_eq!(self.code, Some(0), "{self}");
        let file = self.file();
        assert!(file.complete && !file.results.is_empty(), "{self}");
        file.results
    }

    /// Every result passed, except `tensor` where the device has no tensor cores.
    #[track_caller]
    pub fn passes(&self) -> Vec<Record> {
        let mut records = self.records();
        records.retain(|record| record.variant != "tensor" || record.device.platform.starts_with("NVIDIA"));
        for record in &records {
            assert_eq!(record.status(), Status::Pass, "{self}");
            assert!(record.rate().is_some() || record.flags.contains(&"too-noisy".into()), "{self}");
        }
        records
    }

    /// The checksum of every result is near `expected`.
    #[track_caller]
    pub fn has_checksum(&self, expected: f64, within: f64) {
        for record in self.passes() {
            let checksum = record.check().and_then(|check| check.checksum).unwrap();
            assert!(
                (checksum - expected).abs() <= within,
                "the checksum is {checksum}, not {expected}: {self}"
            );
        }
    }

    /// Every result failed its check, with a reason and no rate.
    #[track_caller]
    pub fn is_caught(&self) {
        assert_eq!(self.code, Some(1), "{self}");
        for record in self.file().results {
            assert!(
                record.status() == Status::Fail
                    && record.rate().is_none()
                    && record.outcome.reason().is_some(),
                "{self}"
            );
        }
    }

    #[track_caller]
    pub fn is_refused(&self, code: i32, words: &str) {
        assert_eq!(self.code, Some(code), "{self}");
        assert!(self.stderr.contains(words) && !self.stderr.contains("panicked"), "no `{words}` in {self}");
    }

    #[track_caller]
    pub fn simulator_log(&self) -> String {
        let results = self.file().results;
        assert!(
            !results.is_empty() && results.iter().all(|record| record.device.name.contains("Oclgrind")),
            "{self}"
        );
        self.text("oclgrind.log")
    }

    /// It passed on the simulator, which found nothing.
    #[track_caller]
    pub fn is_clean(&self) {
        assert_eq!(self.simulator_log(), "", "{self}");
        self.passes();
    }
}
