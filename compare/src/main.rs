//! Summarises and compares clmark's result files. It needs no OpenCL.

mod args;
mod comparison;
mod estimate;
mod export;
mod html;
mod load;
mod machine;
mod outliers;
mod parse;

use anyhow::{Result, anyhow, bail};
use args::Args;
use clap::{CommandFactory, Parser};
use common::exit::{self, BadInput};
use common::output::format::printable;
use common::output::{atomic, console};
use common::{record, say};
use comparison::Comparison;
use std::path::Path;

fn main() -> std::process::ExitCode {
    exit::conclude(run(&Args::parse()))
}

fn write(path: &Path, text: &str) -> Result<()> {
    if atomic::is_stdout(path) {
        console::to_stdout(format_args!("{}", text.trim_end()));
        return Ok(());
    }
    atomic::replace(path, text.as_bytes()).map_err(|error| {
        anyhow!("cannot write {}: {error}; name a file in a writable folder", path.display())
    })
}

fn compare(args: &Args) -> Result<Comparison> {
    let on_stdout = args.exports().filter(|(path, _)| atomic::is_stdout(path)).count();
    if on_stdout > 1 {
        bail!("only one format can go to standard output; give the others a file");
    }
    let machines = machine::gather(load::all(&args.inputs)?)?;
    if args.fail_slower.is_some() && machines.len() < 2 {
        bail!("--fail-slower needs something to compare with; give a base and then the new results");
    }
    // A folder of several machines alone is a survey, where one odd machine should not stop the rest.
    Comparison::new(machines, args.least_effect / 100.0, args.inputs.len() > 1)
}

fn run(args: &Args) -> Result<u8> {
    if let Some(shell) = args.completions {
        console::print_completions(shell, Args::command());
        return Ok(exit::PASSED);
    }
    if args.schema {
        say!("{}", record::schema());
        return Ok(exit::PASSED);
    }
    let comparison = compare(args).map_err(|error| BadInput(printable(&format!("{error:#}"))))?;
    if !args.exports().any(|(path, _)| atomic::is_stdout(path)) {
        say!("{}", export::terminal(&comparison, args.brief));
    }
    for (path, render) in args.exports() {
        write(path, &render(&comparison)?)?;
    }
    let regressions =
        args.fail_slower.map(|percent| comparison.regressions(percent / 100.0)).unwrap_or_default();
    for regression in &regressions {
        console::to_stderr(format_args!("regression: {}", printable(regression)));
    }
    Ok(if regressions.is_empty() { exit::PASSED } else { exit::WRONG_RESULT })
}
