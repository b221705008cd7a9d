//! `--headline`: climbing a benchmark's ladders.

use crate::device::Device;
use crate::kernel::target::Target;
use crate::measure::ladder::{Capacity, Ladder};
use crate::measure::report::Report;
use crate::output::{console, progress};
use crate::program::benchmark::Benchmark;
use crate::program::cli::CommonArgs;
use crate::results::record::Record;
use crate::results::role::{BANDWIDTH, Group, HEADLINE, Role};
use crate::warn;
use anyhow::{Context, Result};
use clap::parser::ValueSource;
use clap::{Args, CommandFactory, Parser};

/// How long the last size is sampled for, on a CPU and on a GPU, which nothing else disturbs.
const SAMPLING_S: [f64; 2] = [1.0, 0.5];
/// A reading of power is a mean over a second, so only the readings after the first second tell of this load.
const SAMPLING_FOR_POWER_S: f64 = 1.5;

/// Whether buyers ask what its work costs in energy.
fn needs_power(role: &Role) -> bool {
    role.figure.as_deref() == Some(BANDWIDTH)
        || role.is_in(Group::LanguageModel)
        || (role.is_in(Group::Product) && matches!(role.format.as_deref(), Some("f64" | "f32" | "bf16")))
}

fn at_size<B: Benchmark>(ladder: &Ladder, size: &str) -> Result<B> {
    let words = ["benchmark", "--variant", ladder.variant].into_iter();
    B::new(B::Args::try_parse_from(
        words.chain(size.split_whitespace()).chain(ladder.shared.split_whitespace()),
    )?)
}

/// Returns the records that it left.
fn climb<B: Benchmark>(ladder: &Ladder, target: &Target, report: &Report) -> Result<Vec<Record>> {
    let sizes = ladder.sizes.iter().map(|size| at_size::<B>(ladder, size)).collect::<Result<Vec<_>>>()?;
    let first_job = |benchmark| B::jobs(benchmark).into_iter().next().context("a size has no instance");
    let mut jobs = sizes.iter().map(first_job).collect::<Result<Vec<_>>>()?;
    jobs.iter_mut().for_each(|job| _ = job.instances[0].params.insert(HEADLINE.into(), true.into()));
    let (capacity, earlier) = (Capacity::of(target.device), report.copy().results.len());
    let instances: Vec<_> = jobs.iter().map(|job| job.instances[0].clone()).collect();
    let fits = |size: usize| sizes.get(size).is_some_and(|benchmark| benchmark.admit(target.device).is_ok());
    let start = (0..=ladder.start(&capacity, &instances)).rfind(|&size| fits(size)).unwrap_or(0);
    if let Err(refusal) = sizes[start].admit(target.device) {
        report.refuse(&instances[start], target.device, refusal);
        return Ok(Vec::new());
    }
    for size in start.. {
        let (has_next, mut is_full, mut climbs) = (fits(size + 1), false, false);
        console::muted(|| {
            jobs[size].run_with(target, report, |sampler| {
                let bar = progress::bar(&instances[size].title(), 100);
                sampler.run(&bar)?;
                is_full = ladder.fills(&capacity, &instances[size], sampler.median_s());
                climbs = has_next && !is_full;
                match () {
                    () if climbs => Ok(()),
                    () if !capacity.is_cpu && needs_power(&instances[size].role) => {
                        sampler.prolong(SAMPLING_FOR_POWER_S, true)
                    }
                    () => sampler.prolong(SAMPLING_S[usize::from(!capacity.is_cpu)], false),
                }
            })
        })?;
        report.revise(|records| {
            let Some(last) = records.last_mut() else { return };
            climbs &= last.outcome.reason().is_none();
            last.role.iter_mut().for_each(|role| role.fills_device = is_full);
        });
        if !climbs {
            break;
        }
    }
    Ok(report.copy().results[earlier..].to_vec())
}

/// Whether some result is faster than these, which are its ceiling.
fn is_exceeded(peaks: &[Record], all: &[Record]) -> bool {
    let rate = |record: &Record| record.rate().map_or(0.0, |rate| rate.value);
    let highest = peaks.iter().map(rate).fold(0.0, f64::max);
    peaks.last().filter(|peak| peak.is_in(Group::Peak)).is_some_and(|peak| {
        let figure = peak.role.as_ref().and_then(|role| role.figure.as_ref());
        let is_bound = |other: &&Record| {
            other.role.iter().flat_map(|role| &role.ceilings).any(|own| Some(own) == figure)
        };
        all.iter().filter(is_bound).any(|other| other.device == peak.device && rate(other) > highest)
    })
}

/// Those of the variants that the user named.
pub(crate) fn ladders<B: Benchmark>(args: &B::Args, device: Option<&Device>) -> Vec<Ladder> {
    let (named, mut ladders) = (&B::common(args).variant, B::ladders(args, device));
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
        ladders.first().context("--headline has no ladder here; leave it out, or leave out --variant")?;
    at_size(first, first.sizes[0])
}

pub(crate) fn climb_all<B: Benchmark>(target: &Target, report: &Report) -> Result<()> {
    let ladders = ladders::<B>(&B::Args::parse(), Some(target.device));
    let climbed =
        ladders.iter().map(|ladder| climb::<B>(ladder, target, report)).collect::<Result<Vec<_>>>()?;
    // A ceiling that was passed must have been disturbed.
    for (ladder, records) in ladders.iter().zip(climbed) {
        if is_exceeded(&records, &report.copy().results) {
            report.revise(|all| all.retain(|record| !records.contains(record)));
            climb::<B>(ladder, target, report)?;
        }
    }
    Ok(())
}
