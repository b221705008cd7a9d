//! `clmark ab`: fresh pairs of processes for each case, until its verdicts are clear.

mod evidence;
mod pair;
mod side;
mod turns;

use crate::args::Ab;
use crate::cases::list::{self, CaseLine};
use crate::run::process;
use crate::run::progress::Progress;
use crate::store::tally::Tally;
use crate::store::workspace::{Reuse, Workspace};
use anyhow::{Result, bail};
use common::base::error::BadInput;
use common::output::console;
use common::program::{effect, exit};
use common::results::preview::Change;
use common::results::record::Record;
use common::say;
use evidence::{Budget, Evidence};
use pair::PairRunner;
use side::{Side, sides};

fn records_of(sides: &[Side; 2], round: u64, case: &CaseLine) -> [Vec<Record>; 2] {
    sides.each_ref().map(|side| side.folder.slot(round, case).records())
}

/// Takes in the pairs that the folders hold, and discards those from the first that must run again.
fn resume(sides: &[Side; 2], case: &CaseLine) -> Result<Evidence> {
    let mut evidence = Evidence::default();
    let is_done = |round| sides.iter().all(|side| side.folder.slot(round, case).is_done());
    while is_done(evidence.pairs() + 1) && evidence.add(&records_of(sides, evidence.pairs() + 1, case)) {}
    for round in evidence.pairs() + 1..=compare::MOST_PAIRS as u64 {
        sides.iter().try_for_each(|side| side.folder.slot(round, case).discard())?;
    }
    Ok(evidence)
}

/// Fails if something that one side alone was given made no difference between their first results.
fn require_effect(sides: &[Side; 2], cases: &[CaseLine]) -> Result<()> {
    let slots = || cases.iter().flat_map(|case| sides.iter().map(|side| side.folder.slot(1, case)));
    if slots().any(|slot| slot.death().is_some() || slot.records().iter().any(|record| record.does_not_fit()))
    {
        return Ok(());
    }
    let records = sides
        .each_ref()
        .map(|side| cases.iter().flat_map(|case| side.folder.slot(1, case).records()).collect::<Vec<_>>());
    for (own, other) in [(0, 1), (1, 0)] {
        let showing = |side: usize, change: &Change| {
            records[side].iter().filter(|record| change.shows_in(record)).count()
        };
        // Naming a variant on one side only narrows its rows.
        let is_idle = |change: &&Change| {
            showing(own, change)
                <= if matches!(change, Change::Variant(_)) { 0 } else { showing(other, change) }
        };
        let (changes, shared) = (&sides[own].manifest.changes, &sides[other].manifest.changes);
        if let Some(change) = changes.difference(shared).find(is_idle) {
            bail!(BadInput(format!("side {}: {change}", sides[own].name)));
        }
    }
    effect::require(&sides[0].manifest.changes, &records[0], true)
}

/// Gives every open case one more pair, and says whether there was one.
fn pass(args: &Ab, runner: &mut PairRunner, cases: &[CaseLine], evidence: &mut [Evidence]) -> Result<bool> {
    let (mut has_run, each_s) = (false, args.time_limit as f64);
    for (index, case) in cases.iter().enumerate() {
        let budget = Budget::new(args.judging, each_s, evidence);
        let Some(wanted) = evidence[index].wanted(budget) else { continue };
        let share_left = budget.left_s / (each_s * cases.len() as f64);
        runner.progress.show(case.benchmark(), 1.0 - share_left, "at most", Some(budget.left_s));
        let round = evidence[index].pairs() + 1;
        let death = runner.run_pair(case, round, &wanted)?;
        if death.is_some() || !evidence[index].add(&records_of(runner.sides, round, case)) {
            evidence[index].close();
        }
        let ending =
            death.unwrap_or_else(|| evidence[index].state(Budget::new(args.judging, each_s, evidence)));
        runner.progress.line(&format!("pair {round}: {} ... {ending}", case.words));
        has_run = true;
    }
    Ok(has_run)
}

/// Pairs come in passes over the cases, so that a slow spell touches few pairs of any one.
fn gather(args: &Ab, sides: &[Side; 2], cases: &[CaseLine]) -> Result<Vec<Evidence>> {
    let mut evidence = cases.iter().map(|case| resume(sides, case)).collect::<Result<Vec<_>>>()?;
    let kept: u64 = evidence.iter().map(Evidence::pairs).sum();
    if kept > 0 {
        console::to_stderr(format_args!("resuming: {kept} pairs were already done"));
    }
    let progress = Progress::new();
    let mut runner = PairRunner::new(sides, &progress);
    let mut has_run = pass(args, &mut runner, cases, &mut evidence)?;
    require_effect(sides, cases)?;
    while has_run {
        sides.iter().try_for_each(|side| side.manifest.require_unchanged(&side.launcher))?;
        has_run = pass(args, &mut runner, cases, &mut evidence)?;
    }
    Ok(evidence)
}

pub fn run(args: &Ab) -> Result<u8> {
    let mut cases = list::chosen(&args.shared).map_err(BadInput::from_error)?;
    if let Some(case) = cases.iter().find(|case| case.climbs() && args.shared.cases.is_some()) {
        bail!(BadInput(format!(
            "{}: each side would choose its own sizes under --headline; name a size",
            case.origin
        )));
    }
    cases.retain(|case| !case.climbs());
    process::watch_for_interruption()?;
    let sides = sides(args, &mut cases)?;
    let workspace = Workspace::open(
        &args.out,
        sides.iter().map(|side| (&side.folder, &side.manifest)).collect(),
        Reuse::Unfinished,
    )?;
    let evidence = workspace.end_if_refused(gather(args, &sides, &cases))?;
    let mut tally = Tally::new(args.shared.cases.is_some());
    for (case, evidence) in cases.iter().zip(&evidence) {
        (1..=evidence.pairs() + 1)
            .for_each(|round| sides.iter().for_each(|side| tally.add(&side.folder.slot(round, case))));
    }
    workspace.close(tally.has_errors())?;

    let (page, [a, b]) = (args.out.join(compare::REPORT), sides.each_ref().map(|side| side.folder.0.clone()));
    let places =
        format!("\nEvery row: clmark compare {} {}\nReport: {}", a.display(), b.display(), page.display());
    // Naming a variant on one side narrows its rows on purpose.
    let is_narrowed =
        cases.iter().any(|case| sides[0].launcher.variants_of(case) != sides[1].launcher.variants_of(case));
    let allow_missing = args.judging.allow_missing || (is_narrowed && !args.judging.strict);
    let judging = compare::args::Judging { allow_missing, ..args.judging };
    let gate = compare::run("clmark compare", &compare::Args::summary(vec![a, b], judging, page));
    if gate.is_ok() {
        say!("{places}");
    }
    match (gate, tally.conclude()) {
        (gate, exit::PASSED) | (gate @ Ok(exit::WRONG_RESULT), _) => gate,
        (_, status) => Ok(status),
    }
}
