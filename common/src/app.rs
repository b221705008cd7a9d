//! The course of every benchmark executable: parse, choose devices, run, report, exit.

use crate::cli::CommonArgs;
use crate::device::{self, Device};
use crate::exit::{self, BadInput, Unsupported};
use crate::job::Job;
use crate::ladder::{self, Ladder};
use crate::output::{console, table};
use crate::record::{ResultFile, SCHEMA_VERSION, Tool};
use crate::report::{Case, Report};
use crate::target::{Config, Knob, Sources, Target};
use crate::{host, interruption, say, turn_taking, unsupported, warn};
use anyhow::{Context, Result};
use clap::parser::ValueSource;
use clap::{Args, CommandFactory, Parser};
use std::process::ExitCode;

pub trait Benchmark: Sized {
    /// The command line. The command's name is the benchmark's.
    type Args: Parser;
    const KERNELS: &'static [(&'static str, &'static str)];
    const KNOBS: &'static [Knob];
    /// What `--headline` climbs.
    const LADDERS: &'static [Ladder] = &[];
    const ATTRIBUTION: Option<&'static str> = None;

    fn common(args: &Self::Args) -> &CommonArgs;
    /// Checks the arguments together. An error is the user's.
    fn new(args: Self::Args) -> Result<Self>;
    /// Answers a question that needs no device, and says whether there was one.
    fn answer(_args: &Self::Args) -> bool {
        false
    }
    /// Refuses a device that cannot hold the problem, without allocating.
    fn admit(&self, device: &Device) -> Result<()>;
    /// What to measure. It is called again for each device, and must be cheap.
    fn jobs(&self) -> Vec<Job<'_>> {
        Vec::new()
    }
    /// Does what must come before a device's first job.
    fn begin(&self, _target: &Target) -> Result<()> {
        Ok(())
    }
    /// Everything that `run` records on a device.
    fn cases(&self) -> Vec<Case> {
        self.jobs().into_iter().flat_map(|job| job.cases).collect()
    }
    /// A benchmark that replaces this, where it could declare jobs, cannot take turns.
    fn run(&mut self, target: &Target, report: &Report) -> Result<()> {
        self.begin(target)?;
        let outcomes: Vec<_> = self.jobs().iter().map(|job| job.run(target, report)).collect();
        outcomes.into_iter().collect()
    }
    fn wants_table(&self) -> bool {
        true
    }
    /// Whether a wrong result, though recorded as one, leaves the exit status alone.
    fn forgives_wrong_results(&self) -> bool {
        false
    }
}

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
    // The record must show the user's variables, and not those that are set next.
    let file = empty_file::<B>(B::common(&args));
    // SAFETY: the caller has started no thread, and neither has parsing.
    unsafe { device::prepare_runtimes(B::common(&args).threads) };
    exit::conclude(execute::<B>(args, file))
}

fn chosen_devices(choice: &str) -> Result<Vec<&'static Device>> {
    device::select_among(device::all()?, choice)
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

fn warn_of_unused_settings(common: &CommonArgs, targets: &[Target]) {
    for (name, _) in common.set.iter().filter(|(name, _)| !targets.iter().any(|target| target.has_used(name)))
    {
        warn!(
            "--set {name} did nothing, since the kernels that ran do not use it; check --variant and --kernel-shape"
        );
    }
}

/// `--headline` chooses the sizes, so the benchmark's own arguments have no say.
fn lowest_rung<B: Benchmark>(common: &CommonArgs) -> Result<B> {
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
        if is_given && !B::LADDERS.iter().all(|ladder| ladder.shared.split(' ').any(|word| word == name)) {
            warn!("{name} does nothing with --headline, which has its own sizes");
        }
    }
    ladder::foot(common).context("--headline has no ladder for that --variant; leave --variant out")?
}

fn execute<B: Benchmark>(args: B::Args, file: ResultFile) -> Result<u8> {
    let common = B::common(&args).clone();
    if common.list {
        let every_device = || Ok(device::all()?.iter().collect());
        for device in common.device.as_deref().map_or_else(every_device, chosen_devices)? {
            say!("{}", device::line(&device.record));
        }
        return Ok(exit::PASSED);
    }
    if B::answer(&args) {
        return Ok(exit::PASSED);
    }
    let checked = common
        .check_settings(B::KNOBS)
        .and_then(|()| if common.headline { lowest_rung(&common) } else { B::new(args) });
    let mut benchmark = checked.map_err(BadInput::from_error)?;
    let sources = Sources::load(B::KERNELS, &common)?;
    if common.dry_run {
        return Ok(exit::PASSED);
    }
    if common.take_turns {
        console::reserve_stdout();
    }
    let report = Report::new(file, common.json.as_deref())?;
    interruption::guard(&report)?;

    let devices = chosen_devices(common.device.as_deref().unwrap_or("default"))?;
    let mut targets: Vec<_> = devices
        .iter()
        .map(|device| {
            if let Some(reason) = device.obsolescence() {
                unsupported!("{reason}");
            }
            benchmark.admit(device).and_then(|()| Target::open(device, &sources, &common))
        })
        .collect();
    let excused = |error: &anyhow::Error| common.allow_unsupported && error.is::<Unsupported>();
    if targets.iter().all(|target| target.as_ref().is_err_and(|error| !excused(error))) {
        return targets.swap_remove(0).map(|_| exit::SYSTEM_ERROR);
    }

    let mut outcome = Ok(());
    for (device, target) in devices.into_iter().zip(&targets) {
        match target {
            Ok(target) if common.headline => {
                outcome = outcome.and(ladder::climb_all::<B>(&common, target, &report))
            }
            Ok(target) if common.take_turns => {
                let fits_twice = benchmark.admit(&Device { tenants: 2, ..device.clone() }).is_ok();
                let begun = outcome.and(benchmark.begin(target));
                outcome =
                    begun.and_then(|()| turn_taking::serve(&benchmark.jobs(), fits_twice, target, &report));
            }
            Ok(target) => outcome = outcome.and(benchmark.run(target, &report)),
            Err(error) => {
                for case in benchmark.cases() {
                    report.add(&case, device, Config::default(), Err(exit::duplicate(error)));
                }
            }
        }
    }
    if benchmark.wants_table() && !report.writer().records().is_empty() {
        say!("\n{}", table::results(report.writer().records()));
    }
    report.warn_of_flags();
    warn_of_unused_settings(&common, &targets.into_iter().flatten().collect::<Vec<_>>());
    let saved = report.writer().close(outcome.is_ok());
    outcome.and(saved).map(|()| report.exit_status(benchmark.forgives_wrong_results()))
}
