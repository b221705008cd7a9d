//! `clmark sweep`: every case, round after round, each in a process of its own.

use crate::args::Sweep;
use crate::cases::{self, Case};
use crate::folder::{Folder, Tally, slug};
use crate::process;
use crate::progress::{Progress, time_left};
use crate::setup::{Setup, host_name};
use anyhow::Result;
use common::exit::{self, BadInput};
use common::output::console;
use common::{say, stats};
use std::collections::HashMap;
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

pub fn run(args: &Sweep) -> Result<u8> {
    let shared = &args.shared;
    let cases = cases::chosen(shared).map_err(BadInput::from_error)?;
    let names: Vec<_> =
        [Some(host_name()), shared.label.clone(), shared.device.clone()].into_iter().flatten().collect();
    let folder = Folder(args.out.join(slug(&names.join(" "))));
    // Rounds are the outer loop, so that a slow spell of the machine touches one round of many cases.
    let rounds = 1..=args.rounds.unwrap_or(shared.profile.rounds());
    let runs: Vec<_> = rounds.flat_map(|round| cases.iter().map(move |case| (round, case))).collect();
    let missing = || {
        let missing: Vec<_> = runs
            .iter()
            .copied()
            .filter(|&(round, case)| folder.slot(round, case).finished().is_none())
            .collect();
        if missing.len() < runs.len() {
            let (done, all) = (runs.len() - missing.len(), runs.len());
            console::to_stderr(format_args!(
                "{done} of {all} runs were already done; choose another --out to measure afresh"
            ));
        }
        missing
    };
    if args.dry_run {
        if shared.cases.is_some() || !shared.args.is_empty() {
            Setup::new(shared, None, &cases)?.check(&cases)?;
        }
        missing().iter().for_each(|(round, case)| say!("round {round}: {}", case.words));
        return Ok(exit::PASSED);
    }

    process::watch_for_interruption()?;
    let setup = Setup::new(shared, None, &cases)?;
    setup.check(&cases)?;
    let _lock = folder.lock()?;
    folder.require_same_setup(&setup, &cases)?;
    run_missing(&folder, &setup, &missing())?;

    let page = folder.0.join("report.html");
    let judging = compare::args::Judging { least_effect: 5.0, ..Default::default() };
    let reported = compare::run(
        "clmark compare",
        &compare::Args::summary(vec![folder.0.clone()], judging, page.clone()),
    );
    match &reported {
        Ok(_) => say!("\nResults: {}\nReport: {}", folder.0.display(), page.display()),
        Err(error) => console::to_stderr(format_args!("error: {error:#}")),
    }
    let mut tally = Tally::default();
    runs.iter().for_each(|&(round, case)| tally.add(&folder.slot(round, case)));
    Ok(match tally.conclude(&folder.0.join("logs").display().to_string()) {
        exit::PASSED if reported.is_err() => exit::SYSTEM_ERROR,
        status => status,
    })
}
