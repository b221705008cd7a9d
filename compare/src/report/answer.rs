//! The sentences that a report starts with. Each number in them stands in a table that follows.

use crate::judge::analysis::{Analysis, Matchup, Mean, Row};
use crate::judge::contrast::{Contrast, Gap};
use crate::judge::health;
use crate::judge::overview::{Bound, Cost, Heading, Line, Overview};
use crate::judge::scorecard::Score;
use crate::judge::summary::{self, Speed, Summary};
use crate::judge::units;
use crate::model::machine::Machine;
use crate::model::ratio_text::{change, margin};
use crate::model::setup::{hardware, named_with_hardware};
use crate::report::words::{self, percent, rough_bytes};
use crate::statistics::estimate::Change;
use common::base::text::{count, grouped, listed};
use common::results::matrix_units::{self, Presence};
use common::results::outcome::Status;
use common::results::role::Group;

/// Past this many, not every comparison gets an answer.
pub const MOST_TOLD: usize = 4;
/// Memories that are closer in size than this hold the same things.
const SAME_MEMORY: f64 = 1.1;

/// What a sentence calls a figure.
fn subject(line: &Line) -> String {
    let role = line.figure.role();
    let format = role.format.as_deref().unwrap_or_default();
    match (line.heading, role.group) {
        (Heading::Main(Bound::Bandwidth), _) => "memory bandwidth".into(),
        (Heading::Main(_), Some(Group::Product)) => format!("{format} matrix products"),
        (Heading::Main(_), Some(Group::Peak)) => format!("{format} arithmetic"),
        (Heading::Main(_), Some(Group::Launch)) => "starting kernels".into(),
        (Heading::Main(bound), _) if bound != Bound::LanguageModel => "copies to and from the host".into(),
        _ => format!("\"{}\"", line.figure.title()),
    }
}

fn subject_and_work(line: &Line, names_work: bool) -> String {
    match line.heading {
        Heading::Main(bound) if names_work => {
            format!("{}, which matters for {}", subject(line), words::work(bound))
        }
        _ => subject(line),
    }
}

fn of_costs(overview: &Overview, machine: usize, line: &Line, currency: Option<&str>) -> Option<String> {
    let gain = |cost| {
        Some(format!("{} {}", words::gain(overview.gain(line, machine, cost)?), words::cost(cost, currency)))
    };
    let gains = Some(listed([Cost::Price, Cost::Energy].into_iter().filter_map(gain), 2))
        .filter(|text| !text.is_empty())?;
    Some(format!("In {} it gives {gains}", subject(line)))
}

fn of_memory(Matchup { base, other, .. }: &Matchup) -> Option<String> {
    let (theirs, ours) = base.device.memory_bytes.zip(other.device.memory_bytes)?;
    (theirs.max(ours) as f64 > SAME_MEMORY * theirs.min(ours) as f64)
        .then(|| format!("It has {} of memory, against {}", rough_bytes(ours), rough_bytes(theirs)))
}

fn by_figures(
    analysis: &Analysis,
    overview: &Overview,
    matchup: &Matchup,
    (machine, contrast): &(usize, Contrast),
) -> Vec<String> {
    let [name, base] = [matchup.other, matchup.base].map(named_with_hardware);
    let (name, base) = match hardware(matchup.base) == hardware(matchup.other) {
        true => {
            (matchup.other.name.clone(), format!("{} (both {})", matchup.base.name, hardware(matchup.base)))
        }
        false => (name, base),
    };
    let Contrast { widest, narrowest, between, contrary, of_model, level, .. } = contrast;
    // Once is enough, and only a buyer needs it.
    let subject_and_work = |line| subject_and_work(line, *machine == 1 && !matchup.is_alike());
    let mut sentences = vec![match widest {
        Some(Gap { line, ratio }) => {
            format!("{name} is {} than {base} in {}", change(*ratio), subject_and_work(line))
        }
        None => format!("{name} cannot be told from {base} in any figure"),
    }];
    sentences.extend(
        narrowest.map(|Gap { line, ratio }| format!("It is {} in {}", change(ratio), subject_and_work(line))),
    );
    let names = |lines: &[&Line]| listed(lines.iter().map(|line| subject(line)), lines.len());
    if !between.is_empty() {
        let is_all_the_rest = level.is_empty() && contrary.is_none_or(|gap| !gap.line.is_principal());
        sentences.push(format!(
            "It is between those in {}",
            if is_all_the_rest { "the other rates of the device".into() } else { names(between) }
        ));
    }
    sentences.extend(
        contrary
            .map(|Gap { line, ratio }| format!("But it is {} in {}", change(ratio), subject_and_work(line))),
    );
    if widest.is_some() && !level.is_empty() {
        let is_only_bandwidth = widest.is_some_and(|gap| gap.line.heading == Heading::Main(Bound::Bandwidth))
            && [narrowest, contrary].into_iter().flatten().all(|gap| !gap.line.is_principal());
        let figures = if is_only_bandwidth { "arithmetic".into() } else { names(level) };
        sentences.push(format!("The two show no clear difference in {figures}"));
    }
    sentences.extend(of_model.map(|Gap { line, ratio }| {
        format!("With a language model it is up to {}, in {}", change(ratio), subject(line))
    }));
    let first = widest.map(|gap| gap.line).or(level.first().copied());
    sentences.extend(
        first
            .filter(|_| overview.is_for_buyer())
            .and_then(|line| of_costs(overview, *machine, line, analysis.currency.as_deref())),
    );
    sentences.extend(of_memory(matchup));
    sentences
}

/// For different devices with no figure in common.
fn by_widest_row(matchup: &Matchup) -> Option<String> {
    let (row, ratio) = matchup.widest_rows().into_iter().next()?;
    let [name, base] = [matchup.other, matchup.base].map(named_with_hardware);
    if matchup.changed_rows().is_empty() {
        return Some(format!("{name} cannot be told from {base} in any row"));
    }
    Some(format!("{name} differs most from {base} in {}, where it is {}", row.key.title(), change(ratio)))
}

/// After the figures that differ.
fn mean_aside(matchup: &Matchup) -> Option<String> {
    let Mean { ratio, verdicts, .. } = matchup.overall()?;
    let rows = count(verdicts.len(), "row");
    Some(format!("The mean over the {rows} that both ran is {} ({})", change(ratio.ratio), margin(ratio)))
}

/// For one model of device.
fn by_mean(matchup: &Matchup, least_effect: f64) -> Option<String> {
    let (mean, name, base) = (matchup.overall()?, &matchup.other.name, &matchup.base.name);
    let (change, margin) = (change(mean.ratio.ratio), margin(mean.ratio));
    let verdict = match Speed::of(mean.ratio, least_effect) {
        Speed::Same => format!("is as fast as {base} overall"),
        Speed::Faster | Speed::Slower => format!("is {change} than {base} overall ({margin})"),
        Speed::TooClose => format!("cannot be told from {base} overall ({change}, {margin})"),
    };
    Some(format!(
        "{name} {verdict}, on the {} that both ran on {}",
        count(mean.verdicts.len(), "row"),
        hardware(matchup.other)
    ))
}

fn tallied(counts: impl IntoIterator<Item = (usize, String)>) -> String {
    let present = counts.into_iter().filter(|(number, _)| *number > 0);
    present.map(|(number, what)| format!("{number} {what}")).collect::<Vec<_>>().join(", ")
}

/// How the rows of one model of device fared.
pub fn counts(matchup: &Matchup, least_effect: f64) -> String {
    let rows = |test: &dyn Fn(&Row) -> bool| matchup.rows.iter().filter(|row| test(row)).count();
    let verdicts =
        Change::ALL.map(|verdict| format!("{} {}", matchup.rows_that_are(verdict).count(), verdict.name()));
    let (broken, missing, added) =
        (rows(&|row| row.stopped_passing()), rows(&|row| row.is_missing()), rows(&|row| row.base.is_none()));
    let rest = rows(&|row| row.judged.is_none()) - broken - missing - added;
    let unjudged =
        [(broken, "no longer passing"), (missing, "missing"), (added, "new"), (rest, "not judged")];
    let unjudged = tallied(unjudged.map(|(number, what)| (number, what.to_owned())));
    let separator = if unjudged.is_empty() { "" } else { "; " };
    let limit_of_same = Summary::of(matchup, least_effect).could_miss.map(|share| {
        format!(" \"Same\" does not rule out a slowdown that strikes fewer than {} of runs.", percent(share))
    });
    format!(
        "Of {}: {}{separator}{unjudged}.{}",
        count(matchup.rows.len(), "row"),
        verdicts.join(", "),
        limit_of_same.unwrap_or_default()
    )
}

fn reservations(summary: &Summary, shows_slowdown: bool) -> String {
    let all = [
        (summary.failed_rows, "row", "failed"),
        (summary.unfinished_runs, "run", "did not finish"),
        (if shows_slowdown { 0 } else { summary.hidden_slowdowns }, "row", "got slower"),
    ];
    let told: Vec<_> = all
        .iter()
        .filter(|kind| kind.0 > 0)
        .map(|&(number, noun, what)| format!("{} {what}", count(number, noun)))
        .collect();
    if told.is_empty() { String::new() } else { format!(", but {}", told.join(" and ")) }
}

fn of_matchup(analysis: &Analysis, overview: &Overview, matchup: &Matchup) -> String {
    let contrast = overview.position(matchup.other).map(|machine| (machine, Contrast::of(overview, machine)));
    let contrast =
        contrast.filter(|(_, own)| if matchup.is_alike() { own.is_uneven() } else { own.is_comparable });
    let shows_slowdown = contrast.as_ref().and_then(|(_, own)| own.widest).is_some_and(|gap| gap.ratio > 1.0);
    let mut sentences = contrast.map(|own| by_figures(analysis, overview, matchup, &own)).unwrap_or_default();
    if matchup.is_alike() {
        sentences.extend(if sentences.is_empty() {
            by_mean(matchup, analysis.least_effect)
        } else {
            mean_aside(matchup)
        });
    } else if sentences.is_empty() {
        sentences.extend(by_widest_row(matchup));
    }
    if sentences.is_empty() {
        sentences
            .push(format!("{} and {} have no timed row in common", matchup.base.name, matchup.other.name));
    }
    sentences[0] += &reservations(&Summary::of(matchup, analysis.least_effect), shows_slowdown);
    sentences.join(". ") + "."
}

/// Among many different devices: which is the fastest in what.
fn winners(overview: &Overview) -> Vec<String> {
    let winner = |line: &Line| {
        let rates = line
            .scores
            .iter()
            .enumerate()
            .filter_map(|(machine, score)| Some((machine, score.as_ref()?.rate)));
        rates.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(machine, _)| (machine, subject(line)))
    };
    let has_principal = overview.lines.iter().any(Line::is_principal);
    let won = grouped(
        overview.lines.iter().filter(|line| line.is_principal() || !has_principal).filter_map(winner),
    );
    let sentence = |(machine, figures): (usize, Vec<String>)| {
        format!(
            "{} has the best rate in {}.",
            named_with_hardware(overview.machines[machine]),
            listed(figures, 2 * MOST_TOLD)
        )
    };
    won.into_iter().map(sentence).collect()
}

pub fn statuses(machine: &Machine) -> String {
    let with = |status| machine.cells.values().filter(|cell| cell.status() == status).count();
    let others = [Status::Fail, Status::Error, Status::Unverified, Status::Unsupported];
    let others = tallied(others.map(|status| (with(status), status.name().to_owned())));
    let others = if others.is_empty() { others } else { format!(" ({others})") };
    let (name, passed) = (named_with_hardware(machine), with(Status::Pass));
    match machine.unfinished_runs() {
        0 => format!("{name}: {passed} of {} passed{others}.", count(machine.cells.len(), "row")),
        runs => format!(
            "{name}: {} did not finish, and {} passed{others}.",
            count(runs, "run"),
            count(passed, "row")
        ),
    }
}

/// Whether it runs at its hardware's limits.
fn of_limits(machine: &Machine, main: &[(&Line, &Score)]) -> Option<String> {
    let judged: Vec<_> = main
        .iter()
        .filter_map(|&(line, score)| Some((line, score.share_of_limit()?, health::reaches_limit(score)?)))
        .collect();
    let shares = |short_only: bool| {
        let told = judged.iter().filter(|own| !(short_only && own.2));
        listed(told.map(|&(line, share, _)| format!("{} in {}", percent(share), subject(line))), judged.len())
    };
    let of_peak = main.iter().find_map(|&(line, score)| Some((line, score.share?.value)));
    Some(match () {
        () if judged.is_empty() => of_peak.map(|(line, share)| {
            format!(
                "Its hardware's limits are not known, but {} reach {} of its measured peak.",
                subject(line),
                percent(share)
            )
        })?,
        () if judged.iter().all(|own| own.2) => {
            format!("It runs at its hardware's limits, with {}.", shares(false))
        }
        () if health::must_reach_limits(machine) => {
            format!("It falls short of its hardware's limits, with only {}.", shares(true))
        }
        () => format!(
            "Of its hardware's limits it reaches {}; sound devices of its kind can stay well below them.",
            shares(false)
        ),
    })
}

/// Whether the statuses are all or part of a lone machine's answer.
pub fn opens_with_statuses(machine: &Machine, overview: &Overview) -> bool {
    let has_trouble =
        machine.unfinished_runs() > 0 || machine.cells.values().any(|cell| cell.status() >= Status::Error);
    has_trouble || !overview.lines.iter().any(Line::is_principal)
}

fn of_one(machine: &Machine, overview: &Overview) -> String {
    let principal = overview.lines.iter().filter(|line| line.is_principal());
    let main: Vec<_> = principal.filter_map(|line| Some((line, line.scores[0].as_ref()?))).collect();
    let firsts = grouped(main.iter().map(|own| (own.0.heading, own)));
    let firsts = firsts
        .iter()
        .filter(|(heading, _)| !matches!(heading, Heading::Main(Bound::NarrowFormats | Bound::LanguageModel)))
        .map(|(_, own)| own[0]);
    let mut told: Vec<_> = firsts.collect();
    told.extend(main.first().filter(|_| told.is_empty()));
    let rates = told
        .iter()
        .filter_map(|(line, score)| Some(format!("{} in {}", score.cell.amount()?, subject(line))));
    let (rates, has_statuses) = (listed(rates, MOST_TOLD), opens_with_statuses(machine, overview));
    let name = if has_statuses { "It".into() } else { named_with_hardware(machine) };
    let sentences = [
        has_statuses.then(|| statuses(machine)),
        (!rates.is_empty()).then(|| format!("{name} reaches {rates}.")),
        of_limits(machine, &main),
    ];
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

pub fn unused_units(analysis: &Analysis) -> Vec<String> {
    let consequence = if analysis.representatives().len() > 1 {
        " Products are compared on vector units alone."
    } else {
        ""
    };
    let sentence = |(machine, presence): (&Machine, Presence)| {
        format!(
            "{} {} matrix units that clmark did not use{}, so its matrix products can be several times faster than shown.{consequence}",
            named_with_hardware(machine),
            if presence == Presence::Present { "has" } else { "may have" },
            if matrix_units::are_partly_reached(&machine.device) { " in full" } else { "" }
        )
    };
    units::to_be_named(analysis.representatives()).into_iter().map(sentence).collect()
}

/// A paragraph for each comparison, or fewer where there are many.
pub fn answers(analysis: &Analysis, overview: &Overview, matchups: &[Matchup]) -> Vec<String> {
    let (alike, unlike): (Vec<_>, Vec<_>) = matchups.iter().partition(|matchup| matchup.is_alike());
    let told = |matchups: &[&Matchup]| {
        matchups.iter().map(|matchup| of_matchup(analysis, overview, matchup)).collect::<Vec<_>>()
    };
    let mut answers = match unlike.len() {
        0 if alike.is_empty() => return vec![of_one(&analysis.machines[analysis.base], overview)],
        3.. if !overview.lines.is_empty() => vec![winners(overview).join(" ")],
        _ => told(&unlike[..unlike.len().min(MOST_TOLD)]),
    };
    let extremes = summary::extremes(alike.clone(), MOST_TOLD);
    answers.extend(told(&extremes));
    answers.extend(
        (extremes.len() < alike.len())
            .then(|| format!("Those are the slowest and the fastest of {} comparisons.", alike.len())),
    );
    answers
}
