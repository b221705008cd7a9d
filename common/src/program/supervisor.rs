//! On a CPU, a user's kernel runs inside the process, and can take it down. So such a run happens in a child, and this
//! process reports its death.

use crate::base::input;
use crate::measure::report::CRASH_FILE_VARIABLE;
use crate::output::result_file::ResultWriter;
use crate::program::exit;
use crate::results::outcome::Outcome;
use crate::results::record::{LARGEST_FILE, ResultFile};
use crate::system::os;
use crate::system::signal;
use anyhow::{Context, Result, bail};
use std::env;
use std::path::Path;
use std::process::Command;

pub(crate) fn is_supervised() -> bool {
    env::var_os(CRASH_FILE_VARIABLE).is_some()
}

/// Runs this command line again, and gives its exit status.
pub(crate) fn run(json: Option<&Path>) -> Result<u8> {
    let folder =
        tempfile::tempdir().context("cannot make a temporary folder; set TMPDIR to a writable one")?;
    let (crash_file, mut command) = (folder.path().join("crash.json"), Command::new(env::current_exe()?));
    command
        .args(env::args_os().skip(1))
        .env(CRASH_FILE_VARIABLE, &crash_file)
        .env(if cfg!(windows) { "TMP" } else { "TMPDIR" }, folder.path());
    os::tie_to_parent(&mut command);
    let mut process = command.spawn().context("cannot start a process for the kernels")?;
    let id = process.id();
    signal::on_interruption(move || os::ask_to_end(id))?;
    let status = process.wait()?;
    // On Windows a process that is ended from outside has the status of a wrong result, but it leaves this file.
    let is_its_own = |&code: &u8| code != exit::WRONG_RESULT || !crash_file.exists();
    if let Some(code) = status.code().and_then(|code| u8::try_from(code).ok()).filter(is_its_own) {
        return Ok(code);
    }
    let cause = format!(
        "the run crashed ({status}). Most often a kernel went far outside a buffer, or its private arrays outgrew the \
         stack; check its indices against the buffers' lengths, or run it under Oclgrind"
    );
    let left =
        input::bytes(&crash_file, LARGEST_FILE).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let Some(mut file): Option<ResultFile> = left else { bail!(cause) };
    let mut running = Vec::new();
    for record in file.results.iter_mut().filter(|record| record.outcome == Outcome::default()) {
        record.outcome = Outcome::Error { reason: cause.clone() };
        running.push(format!("{} {}: ", record.name, record.variant));
    }
    ResultWriter::new(file, json)?.close(false)?;
    bail!("{}{cause}", running.first().map_or("", String::as_str))
}
