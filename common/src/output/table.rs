//! Terminal tables, and the one that ends every benchmark's output.

use crate::base::text::{printable, seconds, significant};
use crate::results::flag::Flag;
use crate::results::outcome::{Drift, Outcome, Status};
use crate::results::record::Record;
use crate::results::role::Group;
use crate::results::stats;
use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Table, TableComponent, presets};

/// Figures up to this long are never wrapped.
const LONGEST_FIGURE: usize = 20;

/// Lays out rows under a header. Empty columns are left out, and columns of figures align right.
pub fn layout(header: &[&str], rows: &[Vec<String>]) -> String {
    layout_within(None, header, rows)
}

/// The same, with words wrapped to fit a width.
pub fn layout_within(width: Option<u16>, header: &[&str], rows: &[Vec<String>]) -> String {
    let filled = |column: usize| rows.iter().map(move |row| &row[column]).filter(|cell| !cell.is_empty());
    let shown: Vec<usize> = (0..header.len()).filter(|&column| filled(column).next().is_some()).collect();
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_style(TableComponent::HeaderLines, '-');
    table.set_header(shown.iter().map(|&column| printable(header[column])));
    table.add_rows(rows.iter().map(|row| shown.iter().map(|&column| printable(&row[column]))));
    for (drawn, &column) in table.column_iter_mut().zip(&shown) {
        drawn.set_padding((0, 2));
        if filled(column).all(|cell| cell.starts_with(|c: char| c.is_ascii_digit())) {
            drawn.set_cell_alignment(CellAlignment::Right);
            if filled(column).all(|cell| cell.len() <= LONGEST_FIGURE) {
                drawn.set_constraint(ColumnConstraint::ContentWidth);
            }
        }
    }
    if let Some(width) = width {
        table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width);
    }
    table.trim_fmt()
}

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

/// The parameter that tells a result from others of its name and variant.
fn size(record: &Record, all: &[Record]) -> Option<String> {
    let is_twin = |other: &Record| {
        (&other.name, &other.variant) == (&record.name, &record.variant) && other.params != record.params
    };
    let names = record.role.as_ref()?.swept.as_deref().into_iter().chain(["size", "bytes"]);
    all.iter()
        .any(is_twin)
        .then(|| names.filter_map(|name| record.params.get(name)).next().map(ToString::to_string))?
}

fn row(record: &Record, all: &[Record]) -> Vec<String> {
    let several_devices = all.iter().any(|other| other.device != record.device);
    let median = record.median_s.filter(|_| record.status() != Status::Fail);
    let drift = if let Outcome::Pass { drift, .. } = record.outcome { drift } else { None };
    let told = |flag: &String| drift.filter(|_| flag == Flag::Drifting.name()).map(drift_note);
    let mut notes: Vec<_> =
        record.flags.iter().map(|flag| told(flag).unwrap_or_else(|| flag.clone())).collect();
    notes.extend(record.role.iter().filter_map(|role| role.level.clone()));
    notes.extend(share_of_peak(record, all).filter(|&share| share > 1.0).map(|_| "over the peak".to_owned()));
    notes.extend(record.emulated.then(|| "emulated".to_owned()));
    notes.extend(record.outcome.brief_reason().map(str::to_owned));
    let sensors = record.sensors.as_ref();
    let cells = [
        several_devices.then(|| format!("[{}] {}", record.device.index, record.device.name)),
        Some(record.name.clone()),
        Some(record.variant.clone()),
        size(record, all),
        median.map(seconds),
        record.rate().map(|rate| format!("{} {}", significant(rate.value), rate.unit)),
        median
            .filter(|_| record.samples_s.len() >= stats::LEAST_FOR_SPREAD)
            .map(|_| format!("{:.1}%", 100.0 * stats::spread(&record.samples_s))),
        Some(record.status().name().to_owned()),
        speed_up(record, all),
        share_of_peak(record, all).map(|share| format!("{:.1}%", 100.0 * share)),
        sensors.and_then(|sensors| Some(format!("{:.0} MHz", sensors.clock_mhz?.median))),
        sensors.and_then(|sensors| Some(format!("{:.0} W", sensors.power_w?))),
        Some(notes.join("; ")),
    ];
    cells.map(Option::unwrap_or_default).into()
}

pub fn results(records: &[Record]) -> String {
    let header = [
        "Device", "Name", "Variant", "Size", "Median", "Rate", "Spread", "Check", "Speed-up", "Of peak",
        "Clock", "Power", "Notes",
    ];
    layout(&header, &records.iter().map(|record| row(record, records)).collect::<Vec<_>>())
}
