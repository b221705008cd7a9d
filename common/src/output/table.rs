//! The table that ends every benchmark's output.

use crate::base::text::{grouped, listed, seconds, significant};
use crate::output::layout::{self, COLUMNS};
use crate::results::flag::Flag;
use crate::results::outcome::{Drift, Outcome, Status};
use crate::results::record::Record;
use crate::results::role::Group;
use crate::results::stats;
use std::collections::BTreeSet;

/// How many rows a reason names.
const MOST_NAMED: usize = 4;

/// Whether speed-ups are measured from this variant.
pub fn is_reference(variant: &str) -> bool {
    matches!(variant, "baseline" | "naive")
}

/// The plain variant of the same work, or else the first that ran. Noise does not move it to another.
fn base_of<'a>(record: &Record, all: &'a [Record]) -> Option<&'a Record> {
    let peers = || {
        all.iter().filter(|other| {
            (&other.name, &other.params, &other.device) == (&record.name, &record.params, &record.device)
                && other.status() != Status::Unsupported
        })
    };
    peers().find(|other| is_reference(&other.variant)).or_else(|| peers().next())
}

fn speed_up(record: &Record, all: &[Record]) -> Option<String> {
    let base = base_of(record, all).filter(|_| !record.is_in(Group::Latency))?;
    let ratio = record.rate()?.value / base.rate()?.value;
    let is_evident = is_reference(&base.variant) || base.variant == record.variant;
    Some(format!("{ratio:.2}x{}", if is_evident { String::new() } else { format!(" {}", base.variant) }))
}

/// Of the highest peak in the table.
fn share_of_peak(record: &Record, all: &[Record]) -> Option<f64> {
    let role = record.role.as_ref()?;
    let binds = |other: &&Record| {
        let figure = other.role.as_ref().and_then(|role| role.figure.as_ref());
        other.is_in(Group::Peak)
            && other.device == record.device
            && figure.is_some_and(|figure| role.ceilings.iter().chain(&role.figure).any(|own| own == figure))
    };
    let peak = all.iter().filter(binds).filter_map(|peak| Some(peak.rate()?.value)).reduce(f64::max)?;
    Some(record.rate()?.value / peak)
}

/// The flag of a result whose rate moved, with where from and to.
pub fn drift_note(Drift { early, late }: Drift) -> String {
    format!("{} from {} to {}", Flag::Drifting.name(), significant(early), significant(late))
}

fn name(record: &Record) -> &str {
    record.role.as_ref().and_then(|role| role.short_name.as_deref()).unwrap_or(&record.name)
}

/// The parameters that tell results from others of their name and variant.
fn varied_parameters(all: &[Record]) -> BTreeSet<&str> {
    let groups = grouped(all.iter().map(|record| ((name(record), &record.variant), record)));
    let varies = |twins: &[&Record], parameter: &str| {
        twins.iter().any(|twin| twin.params.get(parameter) != twins[0].params.get(parameter))
    };
    let of_twins = groups.iter().flat_map(|(_, twins)| {
        twins.iter().flat_map(|twin| twin.params.keys()).filter(|parameter| varies(twins, parameter))
    });
    of_twins.map(String::as_str).collect()
}

fn notes(record: &Record, all: &[Record]) -> Vec<String> {
    let drift = if let Outcome::Pass { drift, .. } = record.outcome { drift } else { None };
    let told = |flag: &String| drift.filter(|_| flag == Flag::Drifting.name()).map(drift_note);
    let mut notes: Vec<_> = record.role.iter().filter_map(|role| role.level.clone()).collect();
    notes.extend(record.flags.iter().map(|flag| told(flag).unwrap_or_else(|| flag.clone())));
    notes.extend(share_of_peak(record, all).filter(|&share| share > 1.0).map(|_| "over the peak".to_owned()));
    notes.extend(record.emulated.then(|| "emulated".to_owned()));
    notes
}

/// The median of the readings where they are all within a twentieth of it, and otherwise their range.
fn readings(all: &[Record], read: fn(&Record) -> Option<f64>, unit: &str) -> Option<String> {
    let values: Vec<_> = all.iter().filter_map(read).collect();
    let [least, median, most] = [0.0, 0.5, 1.0].map(|share| stats::quantile(&values, share));
    values.first().map(|_| match most - least < median / 20.0 {
        true => format!("{median:.0} {unit}"),
        false => format!("{least:.0} to {most:.0} {unit}"),
    })
}

/// The table of one device. What all its rows share is said once, under it.
fn of_device(all: &[Record]) -> Vec<String> {
    let parameters = varied_parameters(all);
    let has_one_name = all.len() > 1 && all.iter().all(|record| name(record) == name(&all[0]));
    let ran: Vec<_> = all.iter().filter(|record| !record.samples_s.is_empty()).collect();
    let mut shared_notes = Vec::new();
    if let [first, _, ..] = ran[..] {
        shared_notes = notes(first, all);
        shared_notes.retain(|note| ran.iter().all(|record| notes(record, all).contains(note)));
    }
    let identity = |record: &Record| -> Vec<String> {
        let value = |&parameter| record.params.get(parameter).map(|value| value.to_string().replace('"', ""));
        let names = [if has_one_name { "" } else { name(record) }.to_owned(), record.variant.clone()];
        names
            .into_iter()
            .chain(parameters.iter().map(|parameter| value(parameter).unwrap_or_default()))
            .collect()
    };
    let own_notes = |record: &Record| {
        notes(record, all)
            .into_iter()
            .filter(|note| !shared_notes.contains(note))
            .collect::<Vec<_>>()
            .join("; ")
    };
    let has_speed_ups = all.iter().filter_map(|record| speed_up(record, all)).any(|text| text != "1.00x");
    let has_variants = all.iter().any(|record| record.variant != all[0].variant);
    let row = |record: &Record, is_tight: bool| {
        let median = record.median_s.filter(|_| record.status() != Status::Fail);
        let figures = [
            median.map(seconds),
            record.rate().map(|rate| format!("{} {}", significant(rate.value), rate.unit)),
            median
                .filter(|_| record.samples_s.len() >= stats::LEAST_FOR_SPREAD)
                .map(|_| format!("{:.1}%", 100.0 * stats::spread(&record.samples_s))),
            Some(record.status().name().to_owned()),
            speed_up(record, all).filter(|_| has_speed_ups || (has_variants && !is_tight)),
            share_of_peak(record, all).map(|share| format!("{:.1}%", 100.0 * share)),
            (!is_tight).then(|| own_notes(record)),
        ];
        identity(record).into_iter().chain(figures.map(Option::unwrap_or_default)).collect()
    };
    let figures = ["Median", "Rate", "Spread", "Check", "Speed-up", "Of peak", "Notes"];
    let header: Vec<_> =
        ["Name", "Variant"].into_iter().chain(parameters.iter().copied()).chain(figures).collect();
    let table = |is_tight| {
        layout::table(COLUMNS, &header, &all.iter().map(|own| row(own, is_tight)).collect::<Vec<_>>())
    };
    // Where the columns do not fit, the notes go under the table, and speed-ups that say nothing are left out.
    let is_tight = table(false).lines().any(|line| line.chars().count() > COLUMNS.into());
    let mut lines = vec![table(is_tight)];

    let sensors = [
        readings(all, |record| Some(record.sensors.as_ref()?.clock_mhz?.median), "MHz"),
        readings(all, |record| record.sensors.as_ref()?.power_w, "W"),
    ];
    let shared = has_one_name.then(|| name(&all[0]).to_owned()).into_iter().chain(shared_notes.clone());
    let shared: Vec<_> = shared.chain(sensors.into_iter().flatten()).collect();
    let title = if all.len() > 1 { "In all rows" } else { "Sensors" };
    let mut sentences =
        Vec::from_iter((!shared.is_empty()).then(|| format!("{title}: {}.", shared.join("; "))));
    let reasons = all.iter().flat_map(|record| {
        let words: Vec<_> = identity(record).into_iter().filter(|word| !word.is_empty()).collect();
        let notes = Some(own_notes(record)).filter(|notes| is_tight && !notes.is_empty());
        let reason = record.outcome.brief_reason().map(|reason| reason.to_string());
        notes.into_iter().chain(reason).map(move |remark| (remark, words.join(" ")))
    });
    sentences.extend(
        grouped(reasons).into_iter().map(|(reason, rows)| format!("{}: {reason}", listed(rows, MOST_NAMED))),
    );
    lines.extend(sentences.iter().map(|sentence| layout::paragraph(COLUMNS, sentence, ["", "  "])));
    lines
}

pub fn results(records: &[Record]) -> String {
    let devices: Vec<_> = records.chunk_by(|first, second| first.device == second.device).collect();
    let titled = |own: &&[Record]| {
        let title =
            (devices.len() > 1).then(|| layout::paragraph(COLUMNS, &own[0].device.to_string(), ["", "  "]));
        title.into_iter().chain(of_device(own)).collect::<Vec<_>>().join("\n")
    };
    devices.iter().map(titled).collect::<Vec<_>>().join("\n\n")
}
