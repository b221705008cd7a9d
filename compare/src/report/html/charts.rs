//! What each chart shows.

use crate::judge::analysis::Matchup;
use crate::judge::units;
use crate::model::cell::Cell;
use crate::model::key::Key;
use crate::model::machine::Machine;
use crate::report::html::svg::{self, Caption, Dot, Drawn, Pen, Series, Style};
use common::output::table::is_reference;
use common::results::role::Group;
use common::results::stats;
use maud::Markup;
use std::collections::BTreeMap;

/// The value of `facet` that the most passing rows share; the largest, if several tie.
fn most_common<T: Ord>(drawn: &Drawn, facet: impl Fn(&Key, &Cell) -> Option<T>) -> Option<T> {
    let mut counts = BTreeMap::<T, usize>::new();
    for value in
        drawn.iter().flat_map(|(machine, _)| machine.rates()).filter_map(|(key, cell, ..)| facet(key, cell))
    {
        *counts.entry(value).or_default() += 1;
    }
    counts.into_iter().max_by_key(|entry| entry.1).map(|entry| entry.0)
}

/// A solid line for each machine's tuned variant, and a dashed one for its baseline.
fn tuned_and_baseline(drawn: &Drawn, point: impl Fn(&Key, &Cell, f64) -> Option<(f64, f64)>) -> Vec<Series> {
    let mut series = Vec::new();
    for &(machine, pen) in drawn {
        for (variant, style) in [("baseline", Style::Dashed), ("tuned", Style::Solid)] {
            let own = machine.rates().filter(|(key, ..)| key.variant == variant);
            let points = own.filter_map(|(key, cell, rate, _)| point(key, cell, rate)).collect();
            series.push(Series { pen, name: format!("{}, {variant}", machine.name), style, points });
        }
    }
    series
}

fn block_sizes(drawn: &Drawn) -> Option<Markup> {
    let facet = |key: &Key, cell: &Cell| {
        key.number("block_size").and(Some((
            key.number("size")?,
            key.number("iterations")?,
            cell.role.title.clone()?,
        )))
    };
    let chosen @ (size, rounds, title) = &most_common(drawn, facet)?;
    let series = tuned_and_baseline(drawn, |key, cell, _| {
        (facet(key, cell)? == *chosen)
            .then_some((key.number("block_size")? as f64, 1e3 * cell.timing?.seconds()))
    });
    let note = format!("{size} values, {rounds} iterations. Solid is tuned, dashed is baseline.");
    let caption = Caption { title: &format!("{title}: time against block size"), note: &note };
    svg::plot(&caption, ["block size (elements)", "time (ms)"], series)
}

/// A dot for each machine that has a value.
fn row_of(drawn: &Drawn, value: impl Fn(&Machine) -> Option<f64>) -> Vec<Dot> {
    let dot = |&(machine, pen): &(&Machine, Pen)| {
        Some(Dot { pen, name: machine.name.clone(), value: value(machine)?, interval: None })
    };
    drawn.iter().filter_map(dot).collect()
}

fn ladder(drawn: &Drawn) -> Option<Markup> {
    let product = |key: &Key, cell: &Cell| {
        cell.role.is_in(Group::Product).then(|| (key.number("m"), key.with_variant("")))
    };
    let shape = most_common(drawn, product)?.1;
    let rates = drawn.iter().flat_map(|(machine, _)| machine.rates());
    let mut best = BTreeMap::<&str, f64>::new();
    for (key, _, rate, _) in rates.filter(|(key, ..)| key.with_variant("") == shape) {
        best.entry(&key.variant).and_modify(|best| *best = rate.max(*best)).or_insert(rate);
    }
    let mut variants = Vec::from_iter(best);
    variants.sort_by(|a, b| a.1.total_cmp(&b.1));
    let row = |(variant, _)| {
        let key = shape.with_variant(variant);
        let any = |test: fn(&Cell) -> bool| {
            drawn.iter().any(|(machine, _)| machine.cells.get(&key).is_some_and(test))
        };
        let suffix = match () {
            () if any(units::is_on_matrix_units) => " (equivalent)",
            () if any(|cell| cell.emulated) => " *",
            () => "",
        };
        (format!("{variant}{suffix}"), row_of(drawn, |machine| Some(machine.cells.get(&key)?.rate()?.0)))
    };
    let note =
        format!("{}. A star marks a collective that is emulated on some machine.", shape.params_text());
    let caption = Caption { title: "The ladder of matrix kernels", note: &note };
    svg::dots(&caption, "rate (GFLOP/s)", false, variants.into_iter().map(row).collect())
}

/// The geometric mean of tuned's speed-ups for each kernel.
fn speed_ups(machine: &Machine) -> BTreeMap<String, f64> {
    let mut logs = BTreeMap::<String, Vec<f64>>::new();
    for (key, plain) in machine.cells.iter().filter(|(key, _)| is_reference(&key.variant)) {
        let tuned = machine.cells.get(&key.with_variant("tuned")).and_then(|cell| cell.timing);
        if let Some((plain, tuned)) = plain.timing.zip(tuned) {
            logs.entry(key.short_name().into()).or_default().push(plain.over(tuned).ratio.ln());
        }
    }
    logs.into_iter().map(|(name, logs)| (name, stats::mean(&logs).exp())).collect()
}

fn headroom(drawn: &Drawn) -> Option<Markup> {
    let mut rows = BTreeMap::<String, Vec<Dot>>::new();
    for &(machine, pen) in drawn {
        for (kernel, value) in speed_ups(machine) {
            rows.entry(kernel).or_default().push(Dot {
                pen,
                name: machine.name.clone(),
                value,
                interval: None,
            });
        }
    }
    let note = "What tuning gains: the geometric mean over all sizes.";
    let caption = Caption { title: "Baseline against tuned", note };
    svg::dots(&caption, "speed-up of tuned (times)", true, rows.into_iter().collect())
}

pub fn of_variants(drawn: &Drawn) -> Vec<Markup> {
    [ladder, headroom, block_sizes].iter().filter_map(|chart| chart(drawn)).collect()
}

fn compact_title(key: &Key) -> String {
    let words = ["precision", "input", "order"].map(|name| key.text(name).unwrap_or_default()).join(" ");
    format!("{} {} {} {}", key.short_name(), key.variant, key.size_text(), words.trim())
}

/// A chart for each benchmark, with a line for each row.
pub fn ratios(matchups: &[Matchup], drawn: &Drawn) -> Vec<Markup> {
    let mut benchmarks = BTreeMap::<&str, BTreeMap<&Key, Vec<Dot>>>::new();
    for &(machine, pen) in drawn {
        for row in matchups
            .iter()
            .filter(|matchup| matchup.other.name == machine.name)
            .flat_map(|matchup| &matchup.rows)
        {
            let Some((ratio, verdict)) = row.judged else { continue };
            let name = format!("{}, {}", machine.name, verdict.name());
            let dot = Dot { pen, name, value: ratio.ratio, interval: Some((ratio.low, ratio.high)) };
            benchmarks.entry(&row.key.benchmark).or_default().entry(row.key).or_default().push(dot);
        }
    }
    let chart = |(benchmark, rows): (&str, BTreeMap<&Key, Vec<Dot>>)| {
        let caption = Caption {
            title: benchmark,
            note: "Ratios with 98% intervals. Left of the rule is faster than the base.",
        };
        let rows = rows.into_iter().map(|(key, dots)| (compact_title(key), dots)).collect();
        svg::dots(&caption, "time over the base's time (ratio)", true, rows)
    };
    benchmarks.into_iter().filter_map(chart).collect()
}
