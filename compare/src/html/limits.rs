//! Charts of what bounds a machine: its levels of memory, its roofline and its threads.

use super::charts::Drawn;
use super::svg::{self, Caption, Pen, Series, Style};
use crate::machine::Machine;
use crate::scorecard::{Score, find, scores};
use crate::setup;
use common::record::BABELSTREAM_LABEL;
use common::role::{MEMORY, PEAK, PEAK_F64, TRIAD};
use maud::Markup;

/// With more machines than this, the caches' labels and roofs would hide the rest.
const MOST_IN_DETAIL: usize = 3;

struct Level<'a> {
    name: &'a str,
    /// The largest footprint that it was measured with.
    bytes: u64,
    /// The footprint and the rate of its best result.
    top: (f64, f64),
    /// Its best sample, in GB/s.
    roof: f64,
}

/// From the smallest.
fn levels(machine: &Machine) -> Vec<Level<'_>> {
    let mut levels = Vec::<Level>::new();
    let mut rows: Vec<_> =
        machine.rates().filter_map(|(_, cell, rate, _)| Some((cell.footprint()?, cell, rate))).collect();
    rows.sort_by_key(|row| row.0);
    for (bytes, cell, rate) in rows {
        let (name, roof) =
            (cell.role.level.as_deref().unwrap_or_default(), 1e-9 * cell.work.bytes as f64 / cell.best_s());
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
            machine.rates().filter_map(|(_, cell, rate, _)| Some((cell.footprint()? as f64, rate)));
        series.push(Series {
            pen,
            name: format!("{}, many passes", machine.name),
            style: Style::Solid,
            points: resident.collect(),
        });
        let calls = machine.rates().filter(|(key, cell, ..)| {
            cell.role.figure.as_deref() == Some(TRIAD)
                && key.variant == "tuned"
                && key.text("precision") != Some("f32")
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
    let note = format!(
        "Triad, {BABELSTREAM_LABEL}. Solid is many passes in one launch, from babelstream --levels. Dashed is one \
         call, which on small arrays times the launch."
    );
    svg::plot(
        &Caption { title: "Bandwidth against size", note: &note },
        ["size of the three arrays (bytes)", "bandwidth (GB/s)"],
        series,
    )
}

/// As (FLOP per byte, GFLOP/s).
fn roofline_point(score: &Score) -> Option<(f64, f64)> {
    let work = score.cell.work;
    let is_plain =
        score.cell.role.ceilings.iter().any(|ceiling| [PEAK, PEAK_F64].contains(&ceiling.as_str()))
            || (score.unit == "GB/s" && score.cell.role.swept.is_some());
    Some((work.flops as f64 / work.bytes as f64, score.cell.rate_in("GFLOP/s")?)).filter(|_| is_plain)
}

pub fn roofline(drawn: &Drawn) -> Option<Markup> {
    let mut series = Vec::new();
    for &(machine, pen) in drawn {
        let (scores, mut levels) = (scores(machine), levels(machine));
        let Some(peak) = find(&scores, PEAK).map(|peak| peak.ceiling) else { continue };
        if levels.last().is_none_or(|level| level.name != MEMORY) {
            levels.push(Level { name: MEMORY, bytes: 0, top: (0.0, 0.0), roof: 0.0 });
        }
        // Other patterns of access can do better than Triad's, and a roof is the best that was seen.
        for score in scores.iter().filter(|score| score.unit == "GB/s" && score.cell.role.swept.is_some()) {
            let holder =
                levels.iter().position(|level| score.cell.work.bytes <= level.bytes && score.cell.in_cache);
            let holder = holder.unwrap_or(levels.len() - 1);
            levels[holder].roof = levels[holder].roof.max(score.ceiling);
        }
        let mut points: Vec<_> =
            scores.iter().filter_map(|score| Some((score.figure, roofline_point(score)?))).collect();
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
        if let Some((f64_peak, fastest)) =
            find(&scores, PEAK_F64).zip(levels.first().filter(|level| level.roof > 0.0))
        {
            let ends = [
                f64_peak.ceiling / fastest.roof,
                2.0 * points.last().map_or(1.0, |&(_, (intensity, _))| intensity),
            ];
            series.push(Series {
                pen,
                name: PEAK_F64.into(),
                style: Style::Dotted,
                points: ends.map(|intensity| (intensity, f64_peak.ceiling)).into(),
            });
        }
        series.extend(points.into_iter().map(|(name, point)| Series {
            pen,
            name: name.into(),
            style,
            points: vec![point],
        }));
    }
    let note = "Roofs are the best samples of each level of the memory and of the FMA peak, dotted for f64. Marks are the best rates.";
    svg::plot(&Caption { title: "Roofline", note }, ["intensity (FLOP/byte)", "rate (GFLOP/s)"], series)
}

/// A chart for each CPU that was swept with several counts of threads.
pub fn scaling(drawn: &Drawn) -> Vec<Markup> {
    let mut families = std::collections::BTreeMap::<_, Vec<&Machine>>::new();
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
                name: start.figure.into(),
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
            setup::count(*fewest as usize, "thread")
        );
        svg::plot(
            &Caption { title: "Scaling with threads", note: &note },
            ["threads", "speed-up (times)"],
            series,
        )
    };
    families.into_iter().filter_map(chart).collect()
}
