//! Writing the outputs, and never over results.

use crate::analysis::Analysis;
use crate::args::Args;
use crate::{export, parse};
use anyhow::{Result, anyhow, bail};
use common::output::{atomic, console};
use common::say;
use std::path::Path;

/// `--csv before.json after.json` takes the first input for the output.
fn right_spelling(program: &str, args: &Args, flag: &str, path: &Path) -> String {
    let taken = (!args.inputs.iter().any(|input| atomic::is_same_file(input, path))).then_some(path);
    let inputs = taken.into_iter().chain(args.inputs.iter().map(AsRef::as_ref));
    let inputs: Vec<_> = inputs.map(Path::to_string_lossy).collect();
    format!("{program} {} {flag}", shlex::try_join(inputs.iter().map(AsRef::as_ref)).unwrap_or_default())
}

pub fn check(program: &str, args: &Args) -> Result<()> {
    let exports: Vec<_> = args.exports().collect();
    for (index, &(flag, path, _)) in exports.iter().enumerate() {
        let mut earlier = exports[..index].iter().map(|export| export.1);
        if atomic::is_stdout(path) {
            if earlier.any(atomic::is_stdout) {
                bail!("only one format can go to standard output; give the others a file");
            }
        } else if atomic::is_stream(path) {
            continue;
        } else if args.inputs.iter().any(|input| atomic::is_same_file(input, path))
            || parse::may_hold_results(path)
            || (path.is_dir() && args.inputs.len() == 1)
        {
            bail!(
                "{flag} would write over the results in {}; put the flag last, alone or with a new file's name: {}",
                path.display(),
                right_spelling(program, args, flag, path)
            );
        } else if earlier.any(|other| atomic::is_same_file(other, path)) {
            bail!("two formats would go to {}; give each a file of its own", path.display());
        }
    }
    Ok(())
}

pub fn write(args: &Args, analysis: &Analysis) -> Result<()> {
    if !args.exports().any(|(_, path, _)| atomic::is_stdout(path)) {
        say!("{}", export::terminal(analysis, args.brief));
    }
    for (_, path, render) in args.exports() {
        let text = render(analysis, args.brief)?;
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
