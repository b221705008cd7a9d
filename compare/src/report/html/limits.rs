//! Charts of what bounds a machine: its levels of memory, its roofline and its threads.

use crate::judge::scorecard::{Score, find, scores};
use crate::model::cell::Cell;
use crate::model::machine::Machine;
use crate::model::setup;
use crate::report::html::svg::{self, Caption, Drawn, Pen, Series, Style};
use common::base::text::count;
use common::results::role::{Group, MEMORY, Quantity};
use maud::Markup;
use std::collections::{BTreeMap, BTreeSet};

/// With more machines than this, the caches' labels and roofs would hide the rest.
const MOST_IN_DETAIL: usize = 3;

struct Level<'a> {
    name: &'a str,
    /// The largest footprint that it was measured with.
    bytes: u64,
    /// The footprint and the rate of its best result.
    top: (f64, f64),
    /// The best rate of any pattern of access, in GB/s.
    roof: f64,
}

/// The results of one group that are each of one level, from the smallest, with their rates as stated.
fn by_footprint(machine: &Machine, group: Group) -> Vec<(u64, &Cell, f64)> {
    let own = machine.cells.values().filter(|cell| cell.role.is_in(group));
    let mut rows: Vec<_> =
        own.filter_map(|cell| Some((cell.footprint()?, cell, cell.stated_rate()?.0))).collect();
    rows.sort_by_key(|row| row.0);
    rows
}

pub fn latency(drawn: &Drawn) -> Option<Markup> {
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

/// From the smallest.
fn levels(machine: &Machine) -> Vec<Level<'_>> {
    let mut levels = Vec::<Level>::new();
    for (bytes, cell, rate) in by_footprint(machine, Group::Stream) {
        let (name, roof) = (cell.role.level.as_deref().unwrap_or_default(), rate);
        match levels.last_mut().filter(|level| level.name == name) {
            Some(level) => {
                (level.bytes, level.roof) = (bytes, level.roof.max(roof));
                level.top = if rate > level.top.1 { (bytes as f64, rate) } else { level.top };
            }
            None => levels.push(Level { name, bytes, top: (bytes as f64, rate), roof }),
        }
    }
    levels
}

pub fn bandwidth(drawn: &Drawn) -> Option<Markup> {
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
        series.extend(marked.map(|level| Series {
            pen,
            name: level.name.into(),
            style: Style::Label,
            points: vec![level.top],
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
        ["size of the three arrays (bytes)", "bandwidth (GB/s)"],
        series,
    )
}

/// Whether it is a rate of the memory, at a size that fills the device.
fn is_bandwidth(score: &Score) -> bool {
    score.cell.role.quantity == Some(Quantity::Bytes) && score.cell.role.swept.is_some()
}

/// As (FLOP per byte, GFLOP/s).
fn roofline_point(score: &Score) -> Option<(f64, f64)> {
    let work = score.cell.work;
    let has_roof = !score.cell.role.ceilings.is_empty() || is_bandwidth(score);
    Some((work.flops as f64 / work.bytes as f64, score.cell.rate_of(Quantity::Operations)?))
        .filter(|_| has_roof)
}

pub fn roofline(drawn: &Drawn) -> Option<Markup> {
    let mut series = Vec::new();
    for &(machine, pen) in drawn {
        let (scores, mut levels) = (scores(machine), levels(machine));
        let mut peaks: Vec<_> = scores.iter().filter(|score| score.cell.role.is_in(Group::Peak)).collect();
        peaks.sort_by_key(|peak| peak.cell.role.format.as_deref() != Some("f32"));
        let Some(peak) = peaks.first().map(|peak| peak.rate) else { continue };
        if levels.last().is_none_or(|level| level.name != MEMORY) {
            levels.push(Level { name: MEMORY, bytes: 0, top: (0.0, 0.0), roof: 0.0 });
        }
        // Other patterns of access can do better than the stream's, and a roof is the best that was seen.
        for score in scores.iter().filter(|score| is_bandwidth(score)) {
            let holder =
                levels.iter().position(|level| score.cell.work.bytes <= level.bytes && score.cell.in_cache);
            let holder = holder.unwrap_or(levels.len() - 1);
            levels[holder].roof = levels[holder].roof.max(score.rate);
        }
        let mut points: Vec<_> =
            scores.iter().filter_map(|score| Some((score.figure.name(), roofline_point(score)?))).collect();
        points.sort_by(|(_, (a, _)), (_, (b, _))| a.total_cmp(b));
        let style = Style::Marks { named: series.is_empty() };
        for level in levels
            .iter()
            .filter(|level| level.roof > 0.0 && (level.name == MEMORY || drawn.len() <= MOST_IN_DETAIL))
        {
            let furthest = points.iter().fold(4.0 * peak / level.roof, |most, (_, point)| point.0.max(most));
            let roof = [0.02, peak / level.roof, 2.0 * furthest]
                .map(|intensity| (intensity, peak.min(intensity * level.roof)));
            series.push(Series {
                pen,
                name: machine.name.clone(),
                style: Style::LineOnly,
                points: roof.into(),
            });
            series.extend((levels.len() > 1 && drawn.len() <= MOST_IN_DETAIL).then(|| Series {
                pen,
                name: level.name.into(),
                style: Style::Label,
                points: vec![roof[0]],
            }));
        }
        let fastest = levels.first().filter(|level| level.roof > 0.0);
        for (other, fastest) in peaks[1..].iter().filter_map(|peak| Some((peak, fastest?))) {
            let ends = [
                other.rate / fastest.roof,
                2.0 * points.last().map_or(1.0, |&(_, (intensity, _))| intensity),
            ];
            series.push(Series {
                pen,
                name: other.figure.name().into(),
                style: Style::Dotted,
                points: ends.map(|intensity| (intensity, other.rate)).into(),
            });
        }
        series.extend(points.into_iter().map(|(name, point)| Series {
            pen,
            name: name.into(),
            style,
            points: vec![point],
        }));
    }
    let note = "Roofs are the best rates of each level of the memory and of the peak in f32, dotted for other peaks. Marks are the other figures.";
    svg::plot(&Caption { title: "Roofline", note }, ["intensity (FLOP/byte)", "rate (GFLOP/s)"], series)
}

/// A chart for each CPU that was swept with several counts of threads.
pub fn scaling(drawn: &Drawn) -> Vec<Markup> {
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
