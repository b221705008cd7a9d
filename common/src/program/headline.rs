//! `--headline`: climbing a benchmark's ladders.

use crate::build::target::Target;
use crate::measure::ladder::{Ladder, is_top};
use crate::measure::report::Report;
use crate::output::console;
use crate::program::benchmark::Benchmark;
use crate::program::cli::CommonArgs;
use crate::results::role::HEADLINE;
use crate::warn;
use anyhow::{Context, Result};
use clap::parser::ValueSource;
use clap::{Args, CommandFactory, Parser};
use std::time::Instant;

const BUDGET_S: f64 = 10.0;

fn at_size<B: Benchmark>(ladder: &Ladder, size: &str) -> Result<B> {
    let words = ["benchmark", "--variant", ladder.variant].into_iter();
    B::new(B::Args::try_parse_from(
        words.chain(size.split_whitespace()).chain(ladder.shared.split_whitespace()),
    )?)
}

fn climb<B: Benchmark>(ladder: &Ladder, target: &Target, report: &Report) -> Result<()> {
    let (start, mut below) = (Instant::now(), None);
    for size in ladder.sizes {
        let benchmark = at_size::<B>(ladder, size)?;
        let mut job = benchmark.jobs().into_iter().next().context("a size has no case")?;
        job.cases[0].params.insert(HEADLINE.into(), true.into());
        if let Err(refusal) = benchmark.admit(target.device) {
            if below.is_none() {
                report.refuse(&job.cases[0], target.device, refusal);
            }
            break;
        }
        console::muted(|| job.run(target, report))?;
        let reached = report.copy().results.last().cloned().context("a size left no result")?;
        if is_top(below.as_ref(), &reached) || start.elapsed().as_secs_f64() > BUDGET_S {
            break;
        }
        below = Some(reached);
    }
    Ok(())
}

/// Those of the variants that the user named.
pub(crate) fn ladders<B: Benchmark>(args: &B::Args) -> Vec<Ladder> {
    let (named, mut ladders) = (&B::common(args).variant, B::ladders(args));
    let is_called = |ladder: &Ladder, name: &String| {
        [ladder.variant, "all"].iter().any(|own| name.trim().eq_ignore_ascii_case(own))
    };
    ladders.retain(|ladder| named.is_empty() || named.iter().any(|name| is_called(ladder, name)));
    ladders
}

/// The benchmark at its smallest size, which a device must admit. Its own arguments have no say.
pub(crate) fn smallest<B: Benchmark>(ladders: &[Ladder]) -> Result<B> {
    let (command, shared) = (B::Args::command(), CommonArgs::augment_args(clap::Command::new("")));
    let given = command.clone().get_matches();
    for argument in command
        .get_arguments()
        .filter(|own| shared.get_arguments().all(|other| other.get_id() != own.get_id()))
    {
        let name = argument
            .get_long()
            .map_or_else(|| argument.get_id().as_str().to_uppercase(), |long| format!("--{long}"));
        let is_given = given.value_source(argument.get_id().as_str()) == Some(ValueSource::CommandLine);
        if is_given && !ladders.iter().all(|ladder| ladder.shared.split(' ').any(|word| word == name)) {
            warn!("{name} does nothing with --headline, which has its own sizes");
        }
    }
    let first =
        ladders.first().context("--headline has no ladder for that --variant; leave --variant out")?;
    at_size(first, first.sizes[0])
}

pub(crate) fn climb_all<B: Benchmark>(ladders: &[Ladder], target: &Target, report: &Report) -> Result<()> {
    ladders.iter().try_for_each(|ladder| climb::<B>(ladder, target, report))
}
