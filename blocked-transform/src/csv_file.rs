//! A CSV file that SYCL-Bench's programs may append to as well, each under a header of its own.

use anyhow::{Result, anyhow, ensure};
use common::base::input::{self, MEGABYTE};
use common::output::atomic;
use common::results::record::LARGEST_FILE;
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const FIRST_HEADING: &str = "# Benchmark name";

pub struct CsvFile {
    file: File,
    path: PathBuf,
    /// The file's length after our latest row.
    known_length: Option<u64>,
}

fn cannot_write(path: &Path, error: io::Error) -> anyhow::Error {
    anyhow!("cannot append to {}: {error}; give --output a writable file, or stdio", path.display())
}

/// Whether the last header in `text` has these headings after its first.
fn ends_under(text: &[u8], keys: &[&str]) -> bool {
    let rows =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text).into_byte_records();
    let header = rows.flatten().filter(|row| &row[0] == FIRST_HEADING.as_bytes()).last();
    header.is_some_and(|header| header.iter().skip(1).eq(keys.iter().map(|key| key.as_bytes())))
}

/// Refuses a file that holds anything but such rows.
pub fn check_appendable(path: &Path) -> Result<()> {
    let has_header = |text: &str| text.trim_start().trim_start_matches('"').starts_with(FIRST_HEADING);
    ensure!(
        !atomic::holds_other_kind(path, has_header),
        "--output would add to {}, which does not start with '{FIRST_HEADING}' or is over {} MB; name another file",
        path.display(),
        LARGEST_FILE / MEGABYTE
    );
    Ok(())
}

impl CsvFile {
    pub fn open(path: &Path) -> Result<Self> {
        let file = OpenOptions::new()
            .append(true)
            .create(true)
            .open(path)
            .map_err(|error| cannot_write(path, error))?;
        Ok(Self { file, path: path.into(), known_length: None })
    }

    /// Adds a row, after a header unless the last one in the file already names its columns.
    pub fn append(&mut self, name: &str, keys: &[&str], values: &[&str]) -> Result<()> {
        let length = self.file.metadata()?.len();
        let is_as_left = self.known_length == Some(length);
        // A pipe has no length, and a file that cannot be read back gets a header to be safe.
        let text = if is_as_left || length == 0 {
            Vec::new()
        } else {
            input::bytes(&self.path, LARGEST_FILE).unwrap_or_default()
        };
        let lacks_line_end = text.last().is_some_and(|&byte| byte != b'\n');
        let mut rows = csv::Writer::from_writer(if lacks_line_end { vec![b'\n'] } else { Vec::new() });
        if !is_as_left && !ends_under(&text, keys) {
            rows.write_record([&FIRST_HEADING].into_iter().chain(keys))?;
        }
        rows.write_record([&name].into_iter().chain(values))?;
        self.file.write_all(&rows.into_inner()?).map_err(|error| {
            // Takes back a row that a full disk cut short. A pipe cannot, and need not.
            let _ = self.file.set_len(length);
            cannot_write(&self.path, error)
        })?;
        self.known_length = Some(self.file.metadata()?.len());
        Ok(())
    }
}
