//! `clmark sweep`: every case, round after round, each in a process of its own.

use crate::args::Sweep;
use crate::cases::{self, Case};
use crate::folder::{Folder, Tally, slug};
use crate::process;
use crate::progress::{Progress, time_left};
use crate::setup::{self, Setup, host_name};
use anyhow::Result;
use common::exit::{self, BadInput};
use common::output::console;
use common::{say, stats};
use std::collections::{BTreeSet, HashMap};
use std::time::Instant;

/// A case that has not run yet is taken to be like the others.
fn seconds_left(runs: &[(u64, &Case)], taken_s: &HashMap<&str, f64>) -> Option<f64> {
    let typical = stats::mean(&taken_s.values().copied().collect::<Vec<_>>());
    (!taken_s.is_empty())
        .then(|| runs.iter().map(|(_, case)| taken_s.get(&*case.stem).unwrap_or(&typical)).sum())
}

fn run_missing(folder: &Folder, setup: &Setup, runs: &[(u64, &Case)]) -> Result<()> {
    let (progress, mut taken_s) = (Progress::new(), HashMap::new());
    for (done, &(round, case)) in runs.iter().enumerate() {
        let share_done = done as f64 / runs.len() as f64;
        progress.show(case.benchmark(), share_done, "about", seconds_left(&runs[done..], &taken_s));
        let (slot, start) = (folder.slot(round, case), Instant::now());
        folder.require_same_setup(setup, std::slice::from_ref(case))?;
        let status = slot.run(setup, case, &slot.result)?;
        taken_s.insert(&*case.stem, start.elapsed().as_secs_f64());
        let ending = match slot.settle(setup, case, status)? {
            Some(cause) => format!("{cause}; see {}", slot.log.display()),
            None if status.is_some_and(|status| !status.success()) => {
                format!("FAILED; see {}", slot.log.display())
            }
            None => format!(
                "{:.0} s{}",
                taken_s[&*case.stem],
                time_left("about", seconds_left(&runs[done + 1..], &taken_s))
            ),
        };
        progress.line(&format!("[{}/{}] round {round}: {} ... {ending}", done + 1, runs.len(), case.words));
    }
    Ok(())
}

/// The runs that a folder lacks. Rounds are the outer loop, so that a slow spell of the machine touches
/// one round of many cases.
fn missing<'a>(folder: &Folder, rounds: u64, cases: &'a [Case]) -> Vec<(u64, &'a Case)> {
    let all = (1..=rounds).flat_map(|round| cases.iter().map(move |case| (round, case)));
    let (done, missing): (Vec<_>, Vec<_>) =
        all.partition(|&(round, case)| folder.slot(round, case).finished().is_some());
    if !done.is_empty() {
        let (done, all) = (done.len(), done.len() + missing.len());
        console::to_stderr(format_args!(
            "{done} of {all} runs were already done; choose another --out to measure afresh"
        ));
    }
    missing
}

/// The host's folder, and in it one for each count of threads, if there are counts.
fn folders(args: &Sweep) -> (Folder, Vec<(Folder, Option<u64>)>) {
    let threaded = (!args.threads.is_empty()).then(|| "threads".to_owned());
    let names = [Some(host_name()), args.shared.label.clone(), args.shared.device.clone(), threaded];
    let top = args.out.join(slug(&names.into_iter().flatten().collect::<Vec<_>>().join(" ")));
    let counts = args.threads.iter().copied().collect::<BTreeSet<_>>().into_iter();
    let mut parts: Vec<_> = counts.map(|count| (Folder(top.join(count.to_string())), Some(count))).collect();
    parts.extend(parts.is_empty().then(|| (Folder(top.clone()), None)));
    (Folder(top), parts)
}

/// The cases that can run, and the setup for each part of the sweep.
fn prepare(
    args: &Sweep,
    cases: Vec<Case>,
    parts: &[(Folder, Option<u64>)],
) -> Result<(Vec<Case>, Vec<Setup>)> {
    let plain = Setup::new(&args.shared, None, &cases)?;
    let cases = if args.shared.cases.is_none() { setup::supported(cases, &[&plain])? } else { cases };
    let with_threads = |(_, threads): &(Folder, Option<u64>)| {
        let mut setup = plain.clone();
        setup.arguments.0.extend(threads.map(|count| format!("--threads={count}")));
        if args.shared.cases.is_some() || !setup.arguments.0.is_empty() {
            setup.check(&cases)?;
        }
        Ok(setup)
    };
    let setups = parts.iter().map(with_threads).collect::<Result<_>>()?;
    Ok((cases, setups))
}

fn report(top: &Folder, parts: &[(Folder, Option<u64>)]) -> Result<()> {
    let (page, inputs) =
        (top.0.join("report.html"), parts.iter().map(|(Folder(path), _)| path.clone()).collect());
    let judging = compare::args::Judging { least_effect: 5.0, ..Default::default() };
    compare::run("clmark compare", &compare::Args::summary(inputs, judging, page.clone()))?;
    say!("\nResults: {}\nReport: {}", top.0.display(), page.display());
    Ok(())
}

pub fn run(args: &Sweep) -> Result<u8> {
    let cases = cases::chosen(&args.shared).map_err(BadInput::from_error)?;
    let (rounds, (top, parts)) = (args.rounds.unwrap_or(args.shared.profile.rounds()), folders(args));
    if args.dry_run {
        // A profile can be listed before anything is installed.
        let cases = if args.shared.cases.is_some() { prepare(args, cases, &parts)?.0 } else { cases };
        for (folder, threads) in &parts {
            let flag = threads.map(|count| format!(" --threads={count}")).unwrap_or_default();
            missing(folder, rounds, &cases)
                .iter()
                .for_each(|(round, case)| say!("round {round}: {}{flag}", case.words));
        }
        return Ok(exit::PASSED);
    }

    process::watch_for_interruption()?;
    let (cases, setups) = prepare(args, cases, &parts)?;
    let (_lock, mut tally) = (top.lock()?, Tally::default());
    for ((folder, _), setup) in parts.iter().zip(&setups) {
        folder.require_same_setup(setup, &cases)?;
        run_missing(folder, setup, &missing(folder, rounds, &cases))?;
        (1..=rounds).for_each(|round| cases.iter().for_each(|case| tally.add(&folder.slot(round, case))));
    }
    let reported =
        report(&top, &parts).inspect_err(|error| console::to_stderr(format_args!("error: {error:#}")));
    Ok(match tally.conclude(&top.0) {
        exit::PASSED if reported.is_err() => exit::SYSTEM_ERROR,
        status => status,
    })
}
