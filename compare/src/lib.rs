//! Summarises and compares clmark's result files. It needs no OpenCL.

mod analysis;
pub mod args;
mod cell;
mod estimate;
mod export;
mod gate;
mod gather;
mod html;
mod key;
mod legacy_roles;
mod load;
mod machine;
mod matchup;
mod naming;
mod outliers;
mod outputs;
mod parse;
mod scorecard;
mod setup;

pub use args::Args;
pub use estimate::{Change, MOST_PAIRS, Ratio, paired_log_ratio};
pub use parse::read;

use analysis::Analysis;
use anyhow::{Result, bail};
use clap::CommandFactory;
use common::exit::{self, BadInput};
use common::output::console;
use common::output::format::printable;
use common::{record, say};

fn compare(program: &str, args: &Args) -> Result<Analysis> {
    outputs::check(program, args)?;
    let mut machines = gather::machines(load::all(&args.inputs)?);
    if let Some(filter) = &args.filter {
        machines.iter_mut().for_each(|machine| machine.keep_only(filter));
        if machines.iter().all(|machine| machine.cells.is_empty()) {
            bail!(
                "--filter '{filter}' matches no row; it reads names such as 'babelstream triad tuned size=4096'"
            );
        }
    }
    let analysis = Analysis::new(machines, args.judging.least_effect / 100.0);
    analysis.check_overlap(&args.inputs, args.judging.fail_slower.is_some())?;
    Ok(analysis)
}

/// Does what the arguments ask, and gives the exit status. Messages call the command `program`.
pub fn run(program: &str, args: &Args) -> Result<u8> {
    if let Some(shell) = args.completions {
        console::print_completions(shell, Args::command());
        return Ok(exit::PASSED);
    }
    if args.schema {
        say!("{}", record::schema());
        return Ok(exit::PASSED);
    }
    let analysis = compare(program, args).map_err(|error| BadInput(printable(&format!("{error:#}"))))?;
    outputs::write(args, &analysis)?;
    match args.judging.fail_slower {
        Some(percent) => gate::enforce(&analysis, percent / 100.0, args.judging.strict),
        None => Ok(exit::PASSED),
    }
}
