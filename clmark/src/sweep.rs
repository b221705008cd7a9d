//! `clmark sweep`: every case, round after round, each in a process of its own.

use crate::args::Sweep;
use crate::cases::list::{self, CaseLine};
use crate::cases::slug::slug;
use crate::run::launcher::{self, Launcher, folder_name};
use crate::run::pace::Pace;
use crate::run::process;
use crate::run::progress::{Progress, time_left};
use crate::store::folder::Folder;
use crate::store::manifest::Manifest;
use crate::store::tally::{self, Tally};
use crate::store::workspace::{self, Reuse, Workspace};
use anyhow::Result;
use common::base::error::BadInput;
use common::output::console;
use common::program::{effect, exit};
use common::say;
use std::collections::BTreeSet;
use std::time::Instant;

/// A folder and how its results are measured. A sweep has one, or one for each count of threads.
struct Part {
    folder: Folder,
    launcher: Launcher,
    manifest: Manifest,
}

fn run_missing(
    Part { folder, launcher, manifest }: &Part,
    runs: &[(u64, &CaseLine)],
    cases_must_fit: bool,
) -> Result<()> {
    let mut devices = launcher.previews.values().flatten().flat_map(|preview| &preview.devices);
    let (progress, mut pace) = (Progress::new(), Pace::new(devices.any(|device| device.kind == "gpu")));
    let seconds_left = |pace: &Pace, done: usize| pace.seconds_for(runs[done..].iter().map(|run| run.1));
    for (done, &(round, case)) in runs.iter().enumerate() {
        let share_done = done as f64 / runs.len() as f64;
        progress.show(case.benchmark(), share_done, "about", seconds_left(&pace, done));
        let (slot, start) = (folder.slot(round, case), Instant::now());
        let status = slot.run(launcher, case, &slot.result)?;
        let taken_s = start.elapsed().as_secs_f64();
        pace.note(case, taken_s);
        let problem =
            || slot.records().iter().find_map(|record| Some(tally::problem(record, cases_must_fit)?.1));
        let ending =
            match slot.settle(launcher, case, status)?.or_else(|| Some(format!("FAILED: {}", problem()?))) {
                Some(cause) => format!("{cause}; see {}", slot.log.display()),
                None => format!("{taken_s:.0} s{}", time_left("about", seconds_left(&pace, done + 1))),
            };
        progress.line(&format!("[{}/{}] round {round}: {} ... {ending}", done + 1, runs.len(), case.words));
        if runs.get(done + 1).is_none_or(|&(next, _)| next != round) {
            manifest.require_unchanged(launcher)?;
        }
    }
    Ok(())
}

/// The runs that a folder lacks. Rounds are the outer loop, so that a slow spell of the machine touches
/// one round of many cases.
fn missing<'a>(
    folder: &Folder,
    rounds: u64,
    cases: &'a [CaseLine],
    resumes: bool,
) -> Vec<(u64, &'a CaseLine)> {
    let all = (1..=rounds).flat_map(|round| cases.iter().map(move |case| (round, case)));
    let (done, missing): (Vec<_>, Vec<_>) =
        all.partition(|&(round, case)| resumes && folder.slot(round, case).is_done());
    if !done.is_empty() {
        let (done, all) = (done.len(), done.len() + missing.len());
        console::to_stderr(format_args!("resuming: {done} of {all} runs were already done"));
    }
    missing
}

/// The host's folder, and in it one for each count of threads, if there are counts.
fn folders(args: &Sweep) -> (Folder, Vec<(Folder, Option<u64>)>) {
    let threaded = (!args.threads.is_empty()).then(|| "threads".to_owned());
    let names = [Some(folder_name(args.shared.label.as_deref())), args.shared.device.clone(), threaded];
    let top = args.out.join(slug(&names.into_iter().flatten().collect::<Vec<_>>().join(" ")));
    let counts = args.threads.iter().copied().collect::<BTreeSet<_>>().into_iter();
    let mut parts: Vec<_> = counts.map(|count| (Folder(top.join(count.to_string())), Some(count))).collect();
    parts.extend(parts.is_empty().then(|| (Folder(top.clone()), None)));
    (Folder(top), parts)
}

fn launchers(args: &Sweep, cases: &[CaseLine], folders: &[(Folder, Option<u64>)]) -> Result<Vec<Launcher>> {
    let plain = Launcher::new(&args.shared, None, cases)?;
    let with_threads = |(_, threads): &(Folder, Option<u64>)| {
        let mut launcher = plain.clone();
        launcher.arguments.0.extend(threads.map(|count| format!("--threads={count}")));
        launcher
    };
    Ok(folders.iter().map(with_threads).collect())
}

fn parts(args: &Sweep, cases: &mut Vec<CaseLine>, rounds: u64) -> Result<Vec<Part>> {
    let folders = folders(args).1;
    let mut launchers = launchers(args, cases, &folders)?;
    launcher::survey(&mut launchers, &[], cases)?;
    let part = |((folder, _), launcher)| {
        Ok(Part { folder, manifest: Manifest::new(&launcher, cases, Some(rounds))?, launcher })
    };
    folders.into_iter().zip(launchers).map(part).collect()
}

fn manifests(parts: &[Part]) -> Vec<workspace::Part<'_>> {
    parts.iter().map(|part| (&part.folder, &part.manifest)).collect()
}

/// A profile can be listed before anything is installed, and a cases file where there is no device.
fn list(args: &Sweep, cases: &[CaseLine], rounds: u64) -> Result<()> {
    let (top, folders) = folders(args);
    if args.shared.cases.is_some() {
        launchers(args, cases, &folders)?.iter().try_for_each(|launcher| launcher.check(cases))?;
    }
    let resumes = top.0.exists()
        && parts(args, &mut cases.to_vec(), rounds)
            .is_ok_and(|parts| workspace::would_resume(&manifests(&parts)));
    for (folder, threads) in &folders {
        let flag = threads.map(|count| format!(" --threads={count}")).unwrap_or_default();
        missing(folder, rounds, cases, resumes)
            .iter()
            .for_each(|(round, case)| say!("round {round}: {}{flag}", case.words));
    }
    Ok(())
}

fn report(top: &Folder, parts: &[Part]) -> Result<()> {
    let (page, inputs) =
        (top.0.join(compare::REPORT), parts.iter().map(|part| part.folder.0.clone()).collect());
    let judging = compare::args::Judging { least_effect: 5.0, ..Default::default() };
    compare::run("clmark compare", &compare::Args::summary(inputs, judging, page.clone()))?;
    say!("\nResults: {}\nReport: {}", top.0.display(), page.display());
    Ok(())
}

pub fn run(args: &Sweep) -> Result<u8> {
    let mut cases = list::chosen(&args.shared).map_err(BadInput::from_error)?;
    let rounds = args.rounds.unwrap_or(args.shared.profile.rounds());
    if args.dry_run {
        return list(args, &cases, rounds).map(|()| exit::PASSED);
    }

    process::watch_for_interruption()?;
    let (top, parts, cases_must_fit) =
        (folders(args).0, parts(args, &mut cases, rounds)?, args.shared.cases.is_some());
    let (workspace, mut tally) =
        (Workspace::open(&top.0, manifests(&parts), Reuse::AlsoAwaited)?, Tally::new(cases_must_fit));
    for part in &parts {
        let runs = missing(&part.folder, rounds, &cases, workspace.resumed.is_some());
        workspace.end_if_refused(run_missing(part, &runs, cases_must_fit))?;
        (1..=rounds)
            .for_each(|round| cases.iter().for_each(|case| tally.add(&part.folder.slot(round, case))));
    }
    workspace.close(tally.has_errors())?;
    let reported =
        report(&top, &parts).inspect_err(|error| console::to_stderr(format_args!("error: {error:#}")));
    if tally.all_passed() {
        let records: Vec<_> = cases.iter().flat_map(|case| parts[0].folder.slot(1, case).records()).collect();
        effect::require(&parts[0].manifest.changes, &records, true)?;
    }
    Ok(match tally.conclude() {
        exit::PASSED if reported.is_err() => exit::SYSTEM_ERROR,
        status => status,
    })
}
