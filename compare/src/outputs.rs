//! Writing the outputs, and never over a file of another kind.

use crate::input::parse;
use crate::report::formats::{Format, Report};
use anyhow::{Result, anyhow, bail};
use common::base::text::command_line;
use common::output::{atomic, console};
use common::say;
use std::path::{Path, PathBuf};

pub type Exports<'a, Subject> = Vec<(&'static Format<Subject>, &'a Path)>;

/// The formats that have a path.
pub fn exports<'a, Subject: ?Sized, const N: usize>(
    formats: &'static [Format<Subject>; N],
    paths: [&'a Option<PathBuf>; N],
) -> Exports<'a, Subject> {
    formats.iter().zip(paths).filter_map(|(format, path)| Some((format, path.as_deref()?))).collect()
}

/// `--csv before.json after.json` takes the first input for the output.
fn right_spelling(program: &str, inputs: &[PathBuf], flag: &str, path: &Path) -> String {
    let taken = (!inputs.iter().any(|input| atomic::is_same_file(input, path))).then_some(path);
    let inputs = taken.into_iter().chain(inputs.iter().map(AsRef::as_ref));
    let inputs: Vec<_> = inputs.map(Path::to_string_lossy).collect();
    format!("{program} {} {flag}", command_line(&inputs))
}

pub fn check<Subject: ?Sized>(program: &str, inputs: &[PathBuf], exports: &Exports<Subject>) -> Result<()> {
    for (index, &(&Format { flag, is_own, .. }, path)) in exports.iter().enumerate() {
        let mut earlier = exports[..index].iter().map(|export| export.1);
        if atomic::is_stdout(path) {
            if earlier.any(atomic::is_stdout) {
                bail!("only one format can go to standard output; give the others a file");
            }
        } else if atomic::is_stream(path) {
            continue;
        } else if inputs.iter().any(|input| atomic::is_same_file(input, path))
            || parse::may_hold_results(path)
            || (path.is_dir() && inputs.len() == 1)
        {
            bail!(
                "{flag} would write over the results in {}; put the flag last, alone or with a new file's name: {}",
                path.display(),
                right_spelling(program, inputs, flag, path)
            );
        } else if atomic::holds_other_kind(path, is_own) {
            bail!(
                "{flag} would replace {}, which it did not write; name another file, or delete it",
                path.display()
            );
        } else if earlier.any(|other| atomic::is_same_file(other, path)) {
            bail!("two formats would go to {}; give each a file of its own", path.display());
        }
    }
    Ok(())
}

/// The terminal gets its text unless an export takes its place.
pub fn write<Subject: ?Sized>(
    report: &Report<Subject>,
    exports: &Exports<Subject>,
    for_terminal: fn(&Report<Subject>) -> String,
) -> Result<()> {
    if !exports.iter().any(|(_, path)| atomic::is_stdout(path)) {
        say!("{}", for_terminal(report));
    }
    for &(format, path) in exports {
        let text = (format.render)(report)?;
        if atomic::is_stdout(path) {
            console::to_stdout(format_args!("{}", text.trim_end()));
            continue;
        }
        atomic::replace(path, text.as_bytes()).map_err(|error| {
            anyhow!("cannot write {}: {error}; name a file in a writable folder", path.display())
        })?;
    }
    Ok(())
}
