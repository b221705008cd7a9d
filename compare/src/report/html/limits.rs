//! Charts of what bounds a machine: its levels of memory, its roofline and its threads.

use crate::judge::scorecard::{Score, find, scores};
use crate::model::cell::Cell;
use crate::model::figure::Section;
use crate::model::machine::Machine;
use crate::model::setup;
use crate::report::html::svg::{self, Caption, Drawn, Pen, Series, Style};
use common::base::text::{count, grouped};
use common::results::role::{BANDWIDTH, Group, Quantity};
use maud::Markup;
use std::collections::{BTreeMap, BTreeSet};

/// With more machines than this, the labels would hide the rest.
const MOST_IN_DETAIL: usize = 3;

/// The results of one group that are each of one level, from the smallest, with their rates as stated.
fn by_footprint(machine: &Machine, group: Group) -> Vec<(u64, &Cell, f64)> {
    let own = machine.cells.values().filter(|cell| cell.role.is_in(group));
    let mut rows: Vec<_> =
        own.filter_map(|cell| Some((cell.footprint()?, cell, cell.stated_rate()?.0))).collect();
    rows.sort_by_key(|row| row.0);
    rows
}

fn from_billions(mut series: Vec<Series>) -> Vec<Series> {
    series.iter_mut().flat_map(|one| &mut one.points).for_each(|point| point.1 *= 1e9);
    series
}

fn latency(drawn: &Drawn) -> Option<Markup> {
    let mut series = Vec::new();
    for &(machine, pen) in drawn {
        let rows = by_footprint(machine, Group::Latency);
        let points = rows.iter().map(|&(bytes, _, time_ns)| (bytes as f64, time_ns)).collect();
        series.push(Series { pen, name: machine.name.clone(), style: Style::Solid, points });
        let quoted =
            rows.iter().filter(|(_, cell, _)| cell.role.figure.is_some() && drawn.len() <= MOST_IN_DETAIL);
        series.extend(quoted.map(|&(bytes, cell, time_ns)| Series {
            pen,
            name: cell.role.level.clone().unwrap_or_default(),
            style: Style::Label,
            points: vec![(bytes as f64, time_ns)],
        }));
    }
    let note = "The time of a load that waits for the one before. Lower is better.";
    svg::plot(
        &Caption { title: "Latency against size", note },
        ["size of the array (bytes)", "latency (ns)"],
        series,
    )
}

/// Each level's name, with the footprint and the rate of its best result.
fn levels(machine: &Machine) -> Vec<(&str, (f64, f64))> {
    let rows = by_footprint(machine, Group::Stream).into_iter();
    let levels =
        grouped(rows.map(|(bytes, cell, rate)| {
            (cell.role.level.as_deref().unwrap_or_default(), (bytes as f64, rate))
        }));
    levels
        .into_iter()
        .filter_map(|(name, own)| Some((name, own.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?)))
        .collect()
}

fn bandwidth(drawn: &Drawn) -> Option<Markup> {
    let mut series = Vec::new();
    for &(machine, pen) in drawn {
        let resident =
            by_footprint(machine, Group::Stream).into_iter().map(|(bytes, _, rate)| (bytes as f64, rate));
        series.push(Series {
            pen,
            name: format!("{}, many passes", machine.name),
            style: Style::Solid,
            points: resident.collect(),
        });
        let calls = machine.rates().filter(|(key, cell, ..)| {
            cell.role.is_in(Group::Stream)
                && cell.role.swept.is_some()
                && key.variant == "tuned"
                && cell.role.format.as_deref() != Some("f32")
        });
        let points = calls.map(|(_, cell, rate, _)| (cell.work.bytes as f64, rate)).collect();
        series.push(Series {
            pen,
            name: format!("{}, one call", machine.name),
            style: Style::Dashed,
            points,
        });
        let marked = levels(machine).into_iter().filter(|_| drawn.len() <= MOST_IN_DETAIL);
        series.extend(marked.map(|(name, top)| Series {
            pen,
            name: name.into(),
            style: Style::Label,
            points: vec![top],
        }));
    }
    let credits: BTreeSet<_> =
        drawn.iter().flat_map(|(machine, _)| &machine.attributions).map(String::as_str).collect();
    let note = format!(
        "Solid is many passes in one launch. Dashed is one call, which on small arrays times the launch. {}",
        Vec::from_iter(credits).join(" ")
    );
    svg::plot(
        &Caption { title: "Bandwidth against size", note: &note },
        ["size of the three arrays (bytes)", "bytes a second"],
        from_billions(series),
    )
}

/// The formats whose peaks are roofs.
const ROOFS: [&str; 3] = ["f64", "f32", "bf16"];
/// The intensities, in FLOP per byte, that the roofs span at the least.
const SPAN: [f64; 2] = [0.05, 3000.0];

/// As (FLOP per byte, GFLOP/s), for a stream, an application, or a product under one of the roofs.
fn roofline_point(score: &Score) -> Option<(f64, f64)> {
    let (work, role) = (score.cell.work, &score.cell.role);
    let is_drawn = !role.is_in(Group::Peak)
        && score.fills_device()
        && role.format.as_deref().is_some_and(|own| ROOFS.contains(&own));
    Some((work.flops as f64 / work.bytes as f64, score.cell.rate_of(Quantity::Operations)?))
        .filter(|_| is_drawn)
}

fn roofline(drawn: &Drawn) -> Option<Markup> {
    let mut series = Vec::new();
    for &(machine, pen) in drawn {
        let scores = scores(machine);
        let Some(bandwidth) =
            scores.iter().find(|score| score.figure.name() == BANDWIDTH).map(|score| score.rate)
        else {
            continue;
        };
        let mut add =
            |name: &str, style, points| series.push(Series { pen, name: name.into(), style, points });
        for format in ROOFS {
            let own = scores.iter().filter(|score| score.cell.role.format.as_deref() == Some(format));
            let own: Vec<_> = own.filter(|score| score.figure.section() == Section::Compute).collect();
            // Matrix units have no measured peak in the wide formats, so their product stands for one.
            let Some(peak) = own.iter().map(|score| score.rate).reduce(f64::max) else { continue };
            let end = SPAN[1].max(4.0 * peak / bandwidth);
            add(
                format,
                Style::LineOnly,
                [SPAN[0], peak / bandwidth, end].map(|x| (x, peak.min(x * bandwidth))).into(),
            );
            if drawn.len() <= MOST_IN_DETAIL {
                add(format, Style::Label, vec![(peak / bandwidth / 3.0, peak / 1.4)]);
            }
        }
        for (score, point) in scores.iter().filter_map(|score| Some((score, roofline_point(score)?))) {
            add(score.figure.title(), Style::Marks, vec![point]);
        }
    }
    let note = "Work on a slope is bound by memory, and under a roof by that format's arithmetic. Marks are the measured figures.";
    svg::plot(
        &Caption { title: "Roofline", note },
        ["operations for each byte moved", "operations a second"],
        from_billions(series),
    )
}

pub fn all(drawn: &Drawn) -> Vec<Markup> {
    [roofline, bandwidth, latency].iter().filter_map(|chart| chart(drawn)).chain(scaling(drawn)).collect()
}

/// A chart for each of the users' own kernels that ran at several sizes. The suite's figures have titles, and theirs have none.
pub fn of_own_kernels(drawn: &Drawn) -> Vec<Markup> {
    let mut points = Vec::new();
    for &(machine, pen) in drawn {
        let own = machine
            .rates()
            .filter(|(_, cell, ..)| cell.role.is_in(Group::Kernel) && cell.role.title.is_none());
        for (key, cell, rate, unit) in own {
            let Some((size, value)) =
                cell.role.swept.as_deref().and_then(|size| Some((size, key.number(size)?)))
            else {
                continue;
            };
            let params = key.params_text();
            let others = params.split(' ').filter(|param| param.split('=').next() != Some(size));
            let name = [machine.name.as_str()].into_iter().chain(others).collect::<Vec<_>>().join(" ");
            points.push(((&key.name, size, unit), (name, (pen, (value as f64, rate)))));
        }
    }
    let chart = |((name, size, unit), points): ((&String, &str, &str), Vec<_>)| {
        let line = |(name, own): (String, Vec<(Pen, _)>)| Series {
            pen: own[0].0,
            name,
            style: Style::Solid,
            points: own.iter().map(|point| point.1).collect(),
        };
        let series: Vec<_> = grouped(points).into_iter().map(line).collect();
        let caption = Caption {
            title: &format!("{name} against {size}"),
            note: "Each point was checked and timed by itself. Higher is better.",
        };
        series.iter().any(|line| line.points.len() > 1).then(|| svg::plot(&caption, [size, unit], series))?
    };
    grouped(points).into_iter().filter_map(chart).collect()
}

/// A chart for each CPU that was swept with several counts of threads.
fn scaling(drawn: &Drawn) -> Vec<Markup> {
    let mut families = BTreeMap::<_, Vec<&Machine>>::new();
    for &(machine, _) in drawn.iter().filter(|(machine, _)| machine.device.kind == "cpu") {
        families
            .entry((&machine.host.label, setup::hardware(machine), setup::driver(machine)))
            .or_default()
            .push(machine);
    }
    let chart = |((label, ..), mut family): ((&String, _, _), Vec<&Machine>)| {
        family.sort_by_key(|machine| machine.device.compute_units);
        family.dedup_by_key(|machine| machine.device.compute_units);
        let cards: Vec<_> =
            family.iter().map(|machine| (f64::from(machine.device.compute_units), scores(machine))).collect();
        let (fewest, first) = cards.first().filter(|_| cards.len() > 1)?;
        let line = |(index, start): (usize, &Score)| {
            let points = cards.iter().filter_map(|(threads, scores)| {
                Some((*threads, find(scores, start.figure)?.rate / start.rate))
            });
            Series {
                pen: Pen::nth(index),
                name: start.figure.name().into(),
                style: Style::Keyed,
                points: points.collect(),
            }
        };
        let mut series: Vec<_> =
            first.iter().filter(|score| score.cell.role.swept.is_some()).enumerate().map(line).collect();
        let ideal = cards.iter().map(|(threads, _)| (*threads, threads / fewest)).collect();
        series.insert(
            0,
            Series { pen: Pen::GREY, name: "ideal".into(), style: Style::LineOnly, points: ideal },
        );
        let note = format!(
            "{label}: each best rate over that with {}. The grey line is ideal.",
            count(*fewest as usize, "thread")
        );
        svg::plot(
            &Caption { title: "Scaling with threads", note: &note },
            ["threads", "speed-up (times)"],
            series,
        )
    };
    families.into_iter().filter_map(chart).collect()
}
