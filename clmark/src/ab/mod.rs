//! `clmark ab`: fresh pairs of processes for each case, until its verdicts are clear.

mod evidence;
mod pair;
mod player;
mod turns;

use crate::args::Ab;
use crate::cases::{self, Case};
use crate::folder::{Folder, Tally};
use crate::process;
use crate::progress::Progress;
use crate::setup::{self, Setup};
use anyhow::{Result, bail};
use common::exit::{self, BadInput};
use common::output::console;
use common::say;
use evidence::Evidence;
use pair::Referee;

/// Unpinned, one of two processes on Intel's CPU runtime often keeps both its threads on one core, and
/// takes twice as long in every turn.
const INTEL_PINNING: [(&str, &str); 2] =
    [("DPCPP_CPU_CU_AFFINITY", "spread"), ("DPCPP_CPU_PLACES", "threads")];

pub struct Side {
    name: &'static str,
    setup: Setup,
    folder: Folder,
}

fn sides(args: &Ab, cases: &[Case]) -> Result<[Side; 2]> {
    let [a, b] = [
        ("a", &args.a_bin, &args.a_args, &args.a_env, &args.a_device),
        ("b", &args.b_bin, &args.b_args, &args.b_env, &args.b_device),
    ]
    .map(|(name, bin, words, environment, device)| {
        let mut setup = Setup::new(&args.shared, bin.as_deref(), cases)?;
        setup.arguments.0.extend(words.iter().flat_map(|words| words.0.clone()));
        setup.environment.clone_from(environment);
        setup.device = device.clone().unwrap_or(setup.device);
        if setup.device.trim().eq_ignore_ascii_case("all") {
            bail!(BadInput("a side is one device, so it cannot be all; name one".into()));
        }
        let listed = setup.devices(cases[0].benchmark())?;
        if listed.contains("(cpu,") && listed.contains("; Intel(R) OpenCL") {
            let unset = INTEL_PINNING.into_iter().filter(|(name, _)| std::env::var_os(name).is_none());
            // The side's own variables come later, and so win.
            setup.environment.splice(..0, unset.map(|(name, value)| (name.into(), value.into())));
        }
        Ok(Side { name, setup, folder: Folder(args.out.join(name)) })
    });
    Ok([a.map_err(|error| error.context("side a"))?, b.map_err(|error| error.context("side b"))?])
}

/// Each pass gives every open case one more pair, so that a slow spell touches few pairs of any case.
fn gather(args: &Ab, sides: &[Side; 2], cases: &[Case], evidence: &mut [Evidence]) -> Result<()> {
    let (progress, limit_s) = (Progress::new(), args.time_limit as f64);
    let mut referee = Referee::new(sides, &progress);
    while evidence.iter().any(|evidence| evidence.wants_more(limit_s)) {
        for (index, case) in cases.iter().enumerate() {
            if !evidence[index].wants_more(limit_s) {
                continue;
            }
            let left_s: f64 = evidence.iter().map(|evidence| evidence.seconds_left(limit_s)).sum();
            progress.show(
                case.benchmark(),
                1.0 - left_s / (limit_s * cases.len() as f64),
                "at most",
                Some(left_s),
            );
            let own = &mut evidence[index];
            let round = own.pairs() + 1;
            let ending = match referee.run_pair(case, round, own)? {
                Some(death) => {
                    own.close();
                    death
                }
                None => {
                    own.read_next_pair(sides, case);
                    own.state(limit_s)
                }
            };
            progress.line(&format!("pair {round}: {} ... {ending}", case.words));
        }
        sides.iter().try_for_each(|side| side.folder.require_same_setup(&side.setup, cases))?;
    }
    Ok(())
}

pub fn run(args: &Ab) -> Result<u8> {
    let mut cases = cases::chosen(&args.shared).map_err(BadInput::from_error)?;
    if let Some(case) = cases.iter().find(|case| case.climbs() && args.shared.cases.is_some()) {
        bail!(BadInput(format!(
            "{}: each side would choose its own sizes under --headline; name a size",
            case.origin
        )));
    }
    cases.retain(|case| !case.climbs());
    process::watch_for_interruption()?;
    let sides = sides(args, &cases)?;
    if args.shared.cases.is_none() {
        cases = setup::supported(cases, &[&sides[0].setup, &sides[1].setup])?;
    }
    sides.iter().try_for_each(|side| {
        side.setup.check(&cases).map_err(|error| error.context(format!("side {}", side.name)))
    })?;
    let _lock = Folder(args.out.clone()).lock()?;
    sides.iter().try_for_each(|side| side.folder.require_same_setup(&side.setup, &cases))?;

    let mut evidence: Vec<_> = cases.iter().map(|case| Evidence::read(&sides, case, args.judging)).collect();
    let kept: u64 = evidence.iter().map(Evidence::pairs).sum();
    if kept > 0 {
        console::to_stderr(format_args!(
            "{kept} pairs were already done; choose another --out to measure afresh"
        ));
    }
    gather(args, &sides, &cases, &mut evidence)?;

    let (page, folders) =
        (args.out.join("report.html"), sides.iter().map(|side| side.folder.0.clone()).collect());
    let gate = compare::run("clmark compare", &compare::Args::summary(folders, args.judging, page.clone()));
    if gate.is_ok() {
        say!(
            "\nEvery row: clmark compare {} {}\nReport: {}",
            sides[0].folder.0.display(),
            sides[1].folder.0.display(),
            page.display()
        );
    }
    let mut tally = Tally::default();
    for (case, evidence) in cases.iter().zip(&evidence) {
        (1..=evidence.pairs() + 1)
            .for_each(|round| sides.iter().for_each(|side| tally.add(&side.folder.slot(round, case))));
    }
    match (gate, tally.conclude(&args.out)) {
        (gate, exit::PASSED) | (gate @ Ok(exit::WRONG_RESULT), _) => gate,
        (_, status) => Ok(status),
    }
}
