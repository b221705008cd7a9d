//! The result file of a run in progress.

use crate::output::{atomic, console, json};
use crate::results::record::{Record, ResultFile, SCHEMA_VERSION};
use crate::warn;
use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, de::IgnoredAny};
use std::path::{Path, PathBuf};

pub struct ResultWriter {
    file: ResultFile,
    path: Option<PathBuf>,
    warned: bool,
}

/// Whether the text is one run that this release could have written.
fn is_one_run(text: &str) -> bool {
    #[derive(Deserialize)]
    struct Head {
        schema_version: f64,
        #[serde(rename = "results")]
        _results: IgnoredAny,
    }
    text.trim_start().starts_with('{')
        && serde_json::from_str(text).is_ok_and(|head: Head| head.schema_version <= SCHEMA_VERSION.into())
}

/// Refuses a path that holds anything but an earlier result.
pub fn check_replaceable(path: &Path) -> Result<()> {
    ensure!(
        atomic::is_stdout(path) || !atomic::holds_other_kind(path, is_one_run),
        "--json would replace {}, which is not a result file of one run; name another file, or delete it",
        path.display()
    );
    Ok(())
}

impl ResultWriter {
    /// Tests the path now. An earlier file there is kept until there is a result to replace it with.
    pub fn new(file: ResultFile, path: Option<&Path>) -> Result<Self> {
        match path {
            Some(path) if atomic::is_stdout(path) => console::reserve_stdout(),
            Some(path) => atomic::check_writable(path).map_err(|error| {
                anyhow!("cannot write {}: {error}; give --json a file in a writable folder", path.display())
            })?,
            None => {}
        }
        Ok(Self { file, path: path.map(Path::to_owned), warned: false })
    }

    pub fn records(&self) -> &[Record] {
        &self.file.results
    }

    /// The file follows when it is next written.
    pub fn replace(&mut self, records: Vec<Record>) {
        self.file.results = records;
    }

    pub fn add(&mut self, record: Record) {
        self.file.results.push(record);
        let Some(path) = self.path.as_deref() else { return };
        if !atomic::is_stdout(path)
            && !atomic::is_stream(path)
            && let Err(error) = self.write(path)
            && !std::mem::replace(&mut self.warned, true)
        {
            warn!("cannot write {}: {error}; trying again after each result", path.display());
        }
    }

    /// Writes the file for the last time. If that fails, the results go to standard error.
    pub fn close(&mut self, complete: bool) -> Result<()> {
        self.file.complete = complete;
        let Some(path) = self.path.take() else { return Ok(()) };
        if !complete && self.file.results.is_empty() && path.is_file() && !atomic::is_stdout(&path) {
            return Ok(());
        }
        self.write(&path).or_else(|error| {
            console::to_stderr(format_args!("{}", serde_json::to_string(&self.file)?));
            Err(anyhow!(
                "cannot write {}: {error}; the results are printed above. Free some space or choose \
                 another --json path",
                path.display()
            ))
        })
    }

    fn write(&self, path: &Path) -> std::io::Result<()> {
        let text = json::pretty(&self.file)?;
        if atomic::is_stdout(path) {
            console::to_stdout(format_args!("{}", text.trim_end()));
            return Ok(());
        }
        atomic::replace(path, text.as_bytes())
    }
}
