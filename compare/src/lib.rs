//! Summarises and compares clmark's result files, and follows them over time. It needs no OpenCL.

pub mod args;
pub mod history;
mod input;
mod judge;
mod model;
mod outputs;
mod report;
mod statistics;

pub use args::Args;
pub use input::load::{EARLIER_RUNS, LOGS, MANIFEST, REPORT};
pub use input::parse::read;
pub use model::setup::lines as setup_lines;
pub use report::formats::is_report_page;
pub use statistics::limit::{Assessment, Limit};
pub use statistics::pairs::{LEAST_PAIRS, MOST_PAIRS, Pairs, Question};

use crate::input::anonymous::Aliases;
use crate::input::{gather, load};
use crate::judge::analysis::Analysis;
use crate::judge::decision::Decision;
use crate::judge::{decision, fleet_gate, gate};
use crate::model::price;
use crate::report::formats::{self, Report};
use anyhow::{Result, ensure};
use clap::CommandFactory;
use common::base::error::BadInput;
use common::base::text::printable;
use common::output::console;
use common::program::exit;
use common::results::record;
use common::say;
use std::path::Path;

fn compare(program: &str, args: &Args) -> Result<Analysis> {
    outputs::check(program, &args.inputs, &args.exports())?;
    let (mut sources, aliases) = (load::all(&args.inputs)?, args.anonymous.then(Aliases::default));
    if let Some(aliases) = &aliases {
        sources
            .iter_mut()
            .flat_map(|source| &mut source.files)
            .for_each(|loaded| aliases.scrub_file(&mut loaded.file));
    }
    let mut machines = gather::machines(sources);
    let currency = price::attach(&args.price, &mut machines)?;
    aliases.iter().for_each(|aliases| aliases.rename(&mut machines));
    if let Some(filter) = &args.filter {
        machines.iter_mut().for_each(|machine| machine.keep_only(filter));
        ensure!(machines.iter().any(|machine| !machine.cells.is_empty()), args::matches_nothing(filter));
    }
    let analysis = Analysis { currency, ..Analysis::new(machines, args.judging.least_effect / 100.0) };
    analysis.check_overlap(&args.inputs, args.judging.fail_slower.is_some())?;
    ensure!(
        !args.fail_outliers || !analysis.fleets.is_empty(),
        "--fail-outliers needs three devices of one model; sweep them into one folder, and give that"
    );
    Ok(analysis)
}

/// Prints the verdict of the soak in a folder, and writes its page.
pub fn report_soak(folder: &Path, page: &Path) -> Result<()> {
    let args = Args::summary(
        vec![folder.into()],
        args::Judging { least_effect: 5.0, ..Default::default() },
        page.into(),
    );
    let analysis =
        Analysis::new(gather::machines(load::all(&args.inputs)?), args.judging.least_effect / 100.0);
    let report = Report { subject: &analysis, decisions: &[], detail: args.detail() };
    outputs::write(&report, &args.exports(), formats::soak_for_terminal)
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
    let args::Judging { strict, allow_missing, .. } = args.judging;
    let of_times = args.judging.limit().map(|limit| gate::decide(&analysis, limit, strict, allow_missing));
    // The report says why a gate had nothing to judge, so it is written all the same.
    let (of_times, refusal) = match of_times.transpose() {
        Ok(decision) => (decision, Ok(())),
        Err(error) => (Some(Decision::undecided(error.to_string())), Err(error)),
    };
    let of_devices = args.fail_outliers.then(|| fleet_gate::decide(&analysis, allow_missing));
    let decisions: Vec<_> = of_times.into_iter().chain(of_devices).collect();
    let report = Report { subject: &analysis, decisions: &decisions, detail: args.detail() };
    outputs::write(&report, &args.exports(), formats::comparison_for_terminal)?;
    refusal?;
    decisions.iter().for_each(report::decision::print);
    Ok(decision::exit_status(&decisions))
}
