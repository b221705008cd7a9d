//! The course of every benchmark executable: parse, choose devices, run, report, exit.

use crate::base::error::{self, BadInput};
use crate::device::{self, Device, pocl, selection};
use crate::kernel::sources::{self, Sources};
use crate::kernel::target::Target;
use crate::measure::instance::Instance;
use crate::measure::report::Report;
use crate::measure::turns;
use crate::output::{atomic, console, json, result_file, table};
use crate::program::benchmark::Benchmark;
use crate::program::cli::CommonArgs;
use crate::program::{effect, exit, headline, interruption, supervisor};
use crate::results::outcome::Status;
use crate::results::preview::{Change, Preview};
use crate::results::record::{ResultFile, SCHEMA_VERSION, Tool};
use crate::system::{host, loaded_code};
use crate::tune::worker;
use crate::{say, unsupported};
use anyhow::{Result, bail};
use clap::{CommandFactory, Parser};
use std::collections::BTreeSet;
use std::process::ExitCode;

/// Runs a benchmark.
///
/// # Safety
/// It may change the environment, so the process must have no other thread yet.
pub unsafe fn main<B: Benchmark>() -> ExitCode {
    let args = B::Args::parse();
    if let Some(shell) = B::common(&args).completions {
        console::print_completions(shell, B::Args::command());
        return exit::conclude(Ok(exit::PASSED));
    }
    let common = B::common(&args);
    // clmark and the tuner watch over their own processes.
    let is_watched = common.take_turns || common.serve_trials.is_some() || supervisor::is_supervised();
    if (B::RUNS_USERS_KERNELS || common.choices.kernel_dir.is_some())
        && !(is_watched || common.dry_run || common.list)
    {
        return exit::conclude(supervisor::run(common.json.as_deref()));
    }
    // The record must show the user's variables, and not those that are set next.
    let file = empty_file::<B>(common);
    // SAFETY: the caller has started no thread, and neither has parsing.
    unsafe { pocl::prepare_runtimes(common.choices.threads) };
    exit::conclude(execute::<B>(args, file))
}

fn empty_file<B: Benchmark>(common: &CommonArgs) -> ResultFile {
    let benchmark = B::Args::command().get_name().to_owned();
    let arguments = std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned());
    ResultFile {
        schema_version: SCHEMA_VERSION,
        tool: Tool { version: env!("CARGO_PKG_VERSION").into(), commit: env!("CLMARK_COMMIT").into() },
        command: std::iter::once(benchmark.clone()).chain(arguments).collect(),
        benchmark,
        started: format!("{:.0}", jiff::Timestamp::now()),
        complete: false,
        aborted: None,
        attribution: B::ATTRIBUTION.map(str::to_owned),
        host: host::describe(common.label.as_deref()),
        results: Vec::new(),
    }
}

fn preview(
    file: ResultFile,
    common: &CommonArgs,
    sources: &Sources,
    variants: BTreeSet<String>,
) -> Result<Preview> {
    // This loads the drivers, so it comes before the libraries are listed.
    let devices = common.devices()?;
    Ok(Preview {
        tool: file.tool,
        host: file.host,
        host_id: host::id(),
        devices: devices.iter().map(|device| device.record.clone()).collect(),
        inputs: loaded_code::digests()?.into_iter().chain(sources.digests()).collect(),
        variants,
        changes: common.changes().chain(sources.edits()).collect(),
    })
}

/// Checks all that can be checked without a device.
fn check<B: Benchmark>(args: B::Args, common: &CommonArgs) -> Result<(B, Sources, BTreeSet<String>)> {
    let benchmark = if common.headline {
        headline::smallest(&headline::ladders::<B>(&args, None))?
    } else {
        B::new(args)?
    };
    benchmark.check_settings(&common.choices)?;
    let sources = benchmark.sources(common.choices.kernel_dir.as_deref())?;
    common.json.as_deref().map_or(Ok(()), result_file::check_replaceable)?;
    let variants: BTreeSet<_> =
        instances(&benchmark).iter().map(|instance| instance.variant.to_owned()).collect();
    let named: Vec<_> = common.changes().filter(|change| matches!(change, Change::Variant(_))).collect();
    let is_met = variants.iter().any(|variant| named.contains(&Change::Variant(variant.clone())));
    if let Some(first) = named.first().filter(|_| !is_met && !common.allow_unsupported) {
        bail!("{first}");
    }
    Ok((benchmark, sources, variants))
}

fn instances(benchmark: &impl Benchmark) -> Vec<Instance> {
    benchmark.jobs().into_iter().flat_map(|job| job.instances).collect()
}

fn run(benchmark: &impl Benchmark, target: &Target, report: &Report) -> Result<()> {
    report.announce(&instances(benchmark), target.device);
    benchmark.begin(target)?;
    let earlier = report.copy().results.len();
    let outcomes: Vec<_> = benchmark.jobs().iter().map(|job| job.run(target, report)).collect();
    report.revise(|records| benchmark.revise(target.device, &mut records[earlier..]));
    outcomes.into_iter().collect()
}

fn status(benchmark: &impl Benchmark, report: &Report) -> u8 {
    let counts = |status: &Status| !(benchmark.forgives_wrong_results() && *status == Status::Fail);
    match report.copy().results.iter().map(|record| record.status()).filter(counts).max() {
        Some(Status::Fail) => exit::WRONG_RESULT,
        Some(Status::Error) => exit::SYSTEM_ERROR,
        _ => exit::PASSED,
    }
}

fn execute<B: Benchmark>(args: B::Args, file: ResultFile) -> Result<u8> {
    let common = B::common(&args).clone();
    if common.list {
        for device in
            if common.device.is_some() { common.devices()? } else { device::all()?.iter().collect() }
        {
            say!("{}", device.record);
        }
        return Ok(exit::PASSED);
    }
    if B::answer(&args)? {
        return Ok(exit::PASSED);
    }
    if let Some(folder) = &common.write_kernels {
        let count = sources::write_out(&B::kernels(), folder)?;
        say!("Wrote {count} kernel files to {0}; edit some, and run with --kernel-dir {0}", folder.display());
        return Ok(exit::PASSED);
    }
    let (benchmark, sources, variants) = check::<B>(args, &common).map_err(BadInput::from_error)?;
    if common.dry_run {
        if common.json.as_deref().is_some_and(atomic::is_stdout) {
            say!("{}", json::pretty(&preview(file, &common, &sources, variants)?)?.trim_end());
        }
        return Ok(exit::PASSED);
    }
    if let Some(index) = common.serve_trials {
        let target = Target::open(
            selection::select(device::all()?, &index.to_string())?[0],
            &sources,
            &common.choices,
        )?;
        return worker::serve(&benchmark.jobs(), &target).map(|()| exit::PASSED);
    }
    if common.take_turns {
        console::reserve_stdout();
    }
    let report = Report::new(file, common.json.as_deref())?;
    interruption::guard(&report)?;

    let devices = common.devices()?;
    let mut targets: Vec<_> = devices
        .iter()
        .map(|device| {
            if let Some(reason) = device.obsolescence() {
                unsupported!("{reason}");
            }
            benchmark.admit(device)?;
            benchmark.tune(device, &sources)?;
            Target::open(device, &sources, &common.choices)
        })
        .collect();
    let excused = |error: &anyhow::Error| common.allow_unsupported && error::is_unsupported(error);
    if targets.iter().all(|target| target.as_ref().is_err_and(|error| !excused(error))) {
        return targets.swap_remove(0).map(|_| exit::SYSTEM_ERROR);
    }

    let mut outcome = Ok(());
    for (device, target) in devices.iter().copied().zip(&targets) {
        match target {
            Ok(target) if common.headline => outcome = outcome.and(headline::climb_all::<B>(target, &report)),
            Ok(target) if common.take_turns => {
                let fits_twice = benchmark.admit(&Device { processes: 2, ..device.clone() }).is_ok();
                let begun = outcome.and(benchmark.begin(target));
                let admit = || benchmark.admit(device);
                outcome =
                    begun.and_then(|()| turns::serve(&benchmark.jobs(), fits_twice, target, &report, &admit));
            }
            Ok(target) => outcome = outcome.and(run(&benchmark, target, &report)),
            Err(error) => {
                for instance in instances(&benchmark) {
                    report.refuse(&instance, device, error::duplicate(error));
                }
            }
        }
    }
    if benchmark.wants_table() && !report.writer().records().is_empty() {
        say!("\n{}", table::results(report.writer().records()));
    }
    report.warn_of_flags();
    let saved = report.writer().close(outcome.is_ok());
    report.release();
    let status = outcome.and(saved).map(|()| status(&benchmark, &report))?;
    let records = &report.copy().results.clone();
    devices.iter().for_each(|device| benchmark.comment(device, records));
    if status == exit::PASSED && records.iter().any(|record| !record.samples_s.is_empty()) {
        let changes = common.changes().chain(sources.edits()).collect();
        effect::require(&changes, records, !common.allow_unsupported)?;
    }
    Ok(status)
}
