//! A history in sentences and tables, and as JSON.

use crate::judge::events::{Change, Event, Kind};
use crate::judge::history::History;
use crate::model::key::Key;
use crate::model::ratio_text::direction;
use crate::model::timeline::{Point, Timeline};
use crate::report::block::{self, Block};
use crate::report::words::{extent, listing};
use crate::statistics::segments::SHORTEST_SERIES;
use anyhow::Result;
use common::base::text::{count, is_or_are, listed};
use common::output::json::pretty;
use common::results::stats;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

/// How many kernels a sentence names before it counts rows, and how many other things a list names.
const MOST_KERNELS: usize = 4;
const MOST_NAMED: usize = 3;
/// What fits a ticket.
pub const MOST_EVENTS: usize = 12;
const MOST_ROWS: usize = 8;
/// Rows whose changes differ by more than this are given as a range.
const ALIKE: f64 = 1.6;
/// The nights on which a slowdown is too new to be told from a spike.
const TOO_NEW: usize = 2;

/// The kernel's name, with the variant or the size if only those moved.
fn kernel(moved: &[&Key], timeline: &Timeline) -> String {
    let first = moved[0];
    let kin = || {
        timeline
            .series
            .iter()
            .map(|series| &series.key)
            .filter(|key| (&key.benchmark, key.short_name()) == (&first.benchmark, first.short_name()))
    };
    let mut letters = first.short_name().chars();
    let name: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    let is_one_variant =
        moved.iter().all(|key| key.variant == first.variant) && kin().any(|key| key.variant != first.variant);
    let name = if is_one_variant { format!("{} {name}", first.variant) } else { name };
    match (moved.len(), kin().filter(|key| !is_one_variant || key.variant == first.variant).count()) {
        (some, all) if some == all => name,
        (1, _) => format!("{name} ({})", first.params_text()),
        (some, all) => format!("{name} ({some} of {all} rows)"),
    }
}

/// What moved, and how many things that is.
fn subject(changes: &[&Change], timeline: &Timeline) -> (String, usize) {
    let mut benchmarks = BTreeMap::<&str, BTreeMap<&str, Vec<&Key>>>::new();
    for row in changes.iter().map(|change| change.row).collect::<BTreeSet<_>>() {
        let key = &timeline.series[row].key;
        benchmarks.entry(&key.benchmark).or_default().entry(key.short_name()).or_default().push(key);
    }
    let kernels = benchmarks.values().map(BTreeMap::len).sum();
    if kernels > MOST_KERNELS {
        let names = listed(benchmarks.keys(), MOST_KERNELS);
        return (
            format!("{} of the {} rows, in {names},", changes.len(), timeline.series.len()),
            changes.len(),
        );
    }
    let of_benchmark = |(benchmark, kernels): (&&str, &BTreeMap<_, Vec<&Key>>)| {
        let names = listed(kernels.values().map(|moved| kernel(moved, timeline)), MOST_KERNELS);
        if kernels.keys().eq([benchmark]) { names } else { format!("{benchmark}'s {names}") }
    };
    (listed(benchmarks.iter().map(of_benchmark), MOST_KERNELS), kernels)
}

/// For changes that go the same way.
fn clause(changes: &[&Change], kind: Kind, timeline: &Timeline) -> Option<String> {
    let (way, (subject, number)) = (direction(changes.first()?.ratio), subject(changes, timeline));
    let sizes: Vec<_> = changes.iter().map(|change| change.ratio.ln().abs()).collect();
    let [least, typical, most] = [0.0, 0.5, 1.0].map(|share| extent(stats::quantile(&sizes, share).exp()));
    let are_alike = stats::quantile(&sizes, 0.9) < ALIKE * stats::quantile(&sizes, 0.1);
    let by = if are_alike { typical } else { format!("{least} to {most}") };
    Some(format!("{subject} {} {by} {way}", if kind == Kind::Step { is_or_are(number) } else { "drifted" }))
}

/// What else happened on a step's night.
fn circumstances(history: &History, event: &Event) -> Vec<String> {
    let most_have = |test: fn(&Point, &Point) -> bool| {
        let have = event.changes.iter().filter(|change| {
            let points = &history.timeline.series[change.row].points;
            event.kind == Kind::Step && test(&points[change.points.start - 1], &points[change.points.start])
        });
        2 * have.count() > event.changes.len()
    };
    let mut changed: Vec<_> =
        history.suspects(event).iter().map(|change| format!("the {}", change.what)).collect();
    if changed.is_empty() && most_have(|before, after| before.settings != after.settings) {
        changed.push("the kernels' settings".into());
    }
    let changed =
        (!changed.is_empty()).then(|| format!("{} changed that night", listed(changed, MOST_NAMED)));
    let contended = most_have(|before, after| after.contended && !before.contended);
    changed.into_iter().chain(contended.then(|| "other work shared the CPUs".into())).collect()
}

fn sentence(history: &History, event: &Event) -> String {
    let timeline = &history.timeline;
    let (slower, faster): (Vec<_>, Vec<_>) = event.changes.iter().partition(|change| change.ratio > 1.0);
    let clauses: Vec<_> =
        [slower, faster].iter().filter_map(|changes| clause(changes, event.kind, timeline)).collect();
    let until = (event.kind == Kind::Drift).then(|| format!(" to {}", timeline.date(*event.nights.end())));
    let told = format!(
        "From {}{}, {}",
        timeline.date(*event.nights.start()),
        until.unwrap_or_default(),
        clauses.join(", and ")
    );
    circumstances(history, event).into_iter().fold(told, |told, more| told + "; " + &more) + "."
}

/// The sentence, and the changes of setup in full.
pub fn lead(history: &History, event: &Event) -> Vec<Block> {
    let suspects = history.suspects(event).into_iter();
    let notes: Vec<_> =
        suspects.map(|change| format!("{}: {}, after {}", change.what, change.own, change.base)).collect();
    let notes = (!notes.is_empty()).then_some(Block::Notes(notes));
    std::iter::once(Block::Finding(sentence(history, event))).chain(notes).collect()
}

pub fn rows(history: &History, event: &Event, most: usize) -> Vec<Block> {
    let row = |change: &Change| {
        let key = &history.timeline.series[change.row].key;
        vec![key.title(), format!("{} {}", extent(change.ratio), direction(change.ratio))]
    };
    block::table(&["Row", "Change"], event.changes.iter().map(row).collect(), most)
}

pub fn answer(History { timeline, trends, events, .. }: &History) -> String {
    let last = timeline.nights.len() - 1;
    let dates = if last == 0 {
        format!("on {}", timeline.date(0))
    } else {
        format!("from {} to {}", timeline.date(0), timeline.date(last))
    };
    let span = format!("{}, {dates}", count(last + 1, "night"));
    let verdict = match events.len() {
        _ if trends.iter().all(Option::is_none) => {
            format!("too few nights to judge, since a row needs {SHORTEST_SERIES}. It has")
        }
        0 => "no lasting change in".into(),
        changes => format!("{} in", count(changes, "lasting change")),
    };
    format!("{}: {verdict} {span}.", timeline.name)
}

/// What the last night shows that cannot be an event.
pub fn warnings(history: &History) -> Vec<Block> {
    let (timeline, mut texts) = (&history.timeline, Vec::new());
    let last = timeline.nights.len() - 1;
    let failures =
        timeline.nights[last].failures.iter().map(|failure| format!("{} {}", failure.what, failure.cause));
    texts.extend(listing("On the last night,", failures, MOST_NAMED));
    if let Some(rows) = history.spikes.get(&last) {
        let (row, ratio) = rows.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        texts.push(format!(
            "On the last night {} ran slow, and {} by {}. Up to {TOO_NEW} more nights will tell whether that lasts.",
            count(rows.len(), "row"),
            timeline.series[row].key.title(),
            extent(ratio)
        ));
    }
    let has_stopped = |points: &[Point]| points.last().is_some_and(|point| point.night + 1 == last);
    let stopped = timeline
        .series
        .iter()
        .filter(|series| !series.key.is_headline() && has_stopped(&series.points))
        .count();
    texts.extend(
        (stopped > 0).then(|| {
            format!("The last night has no time for {} of the night before.", count(stopped, "row"))
        }),
    );
    texts.into_iter().map(Block::Caution).collect()
}

/// What was seen and is no event, and what could not have been seen.
pub fn asides(history: &History) -> Option<Block> {
    let (timeline, mut texts) = (&history.timeline, Vec::new());
    let mut spikes: Vec<_> = history.spikes.range(..timeline.nights.len() - 1).collect();
    spikes.sort_by_key(|&(&night, rows)| std::cmp::Reverse((rows.len(), night)));
    let spikes = spikes
        .iter()
        .map(|&(&night, rows)| format!("{} ({})", timeline.date(night), count(rows.len(), "row")));
    texts.extend(listing("Slow nights that did not last:", spikes, MOST_NAMED));
    let is_explained = |night: usize| {
        history.events.iter().any(|event| event.kind == Kind::Step && event.nights.contains(&night))
    };
    let idle = timeline
        .nights
        .iter()
        .enumerate()
        .rev()
        .filter(|&(night, own)| !own.setup_changes.is_empty() && !is_explained(night));
    let idle = idle.map(|(night, own)| {
        format!(
            "{} ({})",
            timeline.date(night),
            listed(own.setup_changes.iter().map(|change| &change.what), 1)
        )
    });
    texts.extend(listing("Changes of setup with no step on their night:", idle, MOST_NAMED));
    if let Some(ratio) = history.sensitivity() {
        texts.push(format!(
            "In the typical row, a step of {} shows after three nights, and a smaller one later.",
            extent(ratio)
        ));
        let unjudged = history.trends.iter().filter(|trend| trend.is_none()).count();
        texts.extend(
            (unjudged > 0).then(|| format!("There are too few nights to judge {}.", count(unjudged, "row"))),
        );
    }
    block::section("Notes".into(), false, texts.into_iter().map(Block::Sentence).collect())
}

pub fn attributions(histories: &[History]) -> impl Iterator<Item = Block> {
    block::attributions(histories.iter().flat_map(|history| &history.timeline.attributions))
}

pub fn whole(histories: &[History], brief: bool) -> Vec<Block> {
    let mut blocks = Vec::new();
    for history in histories {
        blocks.push(Block::Answer(answer(history)));
        blocks.extend(warnings(history));
        let (latest, older) =
            history.events.split_at(history.events.len().min(if brief { MOST_EVENTS } else { usize::MAX }));
        for event in latest {
            blocks.extend(lead(history, event));
            blocks.extend(rows(history, event, MOST_ROWS).into_iter().filter(|_| event.changes.len() > 1));
        }
        blocks.extend((!older.is_empty()).then(|| {
            Block::Sentence(format!(
                "And {}, which --html and --json have.",
                count(older.len(), "older change")
            ))
        }));
        blocks.extend(asides(history));
    }
    blocks.extend(attributions(histories));
    blocks
}

pub fn json(histories: &[History]) -> Result<String> {
    let (mut machines, mut changes, mut events, mut spikes) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for history in histories {
        let timeline = &history.timeline;
        let described = |row: usize, point: usize, ratio: f64| {
            let series = &timeline.series[row];
            json!({
                "machine": timeline.name, "benchmark": series.key.benchmark, "name": series.key.name, "variant": series.key.variant,
                "params": series.facts.params, "started": series.points[point].started, "ratio": ratio,
            })
        };
        for event in history.events.iter().rev() {
            for Change { row, points, ratio } in &event.changes {
                let mut change = described(*row, points.start, *ratio);
                (change["kind"], change["finding"]) = (event.kind.name().into(), events.len().into());
                change["ended"] = (event.kind == Kind::Drift)
                    .then(|| &*timeline.series[*row].points[points.end - 1].started)
                    .into();
                changes.push(change);
            }
            events.push(json!({"machine": timeline.name, "kind": event.kind.name(), "sentence": sentence(history, event)}));
        }
        for (&night, rows) in &history.spikes {
            spikes.extend(
                rows.iter()
                    .map(|&(row, ratio)| described(row, timeline.series[row].first_from(night), ratio)),
            );
        }
        let setup_changes = timeline.nights.iter().flat_map(|night| {
            let started = night.started.to_string();
            night.setup_changes.iter().map(move |change| json!({"started": started, "what": change.what, "from": change.base, "to": change.own}))
        });
        machines.push(json!({
            "name": timeline.name, "answer": answer(history), "nights": timeline.nights.len(), "rows": timeline.series.len(),
            "sensitivity": history.sensitivity(), "setup_changes": setup_changes.collect::<Value>(),
        }));
    }
    Ok(pretty(&json!({"changes": changes, "findings": events, "machines": machines, "spikes": spikes}))?)
}
