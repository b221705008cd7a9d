//! Terminal tables, and the one that ends every benchmark's output.

use super::format::{printable, seconds, significant};
use crate::record::{FMA_PEAK, PLAIN_FLOPS, Record, Status};
use crate::stats;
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

fn speed_up(record: &Record, all: &[Record]) -> Option<f64> {
    let peers = || {
        all.iter().filter(|other| {
            (&other.name, &other.params, &other.device) == (&record.name, &record.params, &record.device)
                && other.rate.is_some()
        })
    };
    let reference = peers().find(|other| is_reference(&other.variant)).or_else(|| peers().next())?;
    Some(record.rate.as_ref()?.value / reference.rate.as_ref()?.value)
}

/// A ceiling comes from its best sample, since noise only ever slows it.
fn share_of_peak(record: &Record, all: &[Record]) -> Option<f64> {
    let precision = |record: &Record| record.params.get("precision").cloned();
    let is_peak = |other: &&Record| {
        other.name == FMA_PEAK
            && other.device == record.device
            && other.rate.is_some()
            && precision(other) == precision(record)
    };
    let best = |peak: &Record| 1e-9 * peak.work.flops as f64 / stats::quantile(&peak.samples_s, 0.0);
    Some(
        record.rate.as_ref().filter(|rate| rate.unit == PLAIN_FLOPS)?.value
            / all.iter().filter(is_peak).map(best).reduce(f64::max)?,
    )
}

/// The parameter that tells a result from others of its name and variant.
fn size(record: &Record, all: &[Record]) -> Option<String> {
    let is_twin = |other: &Record| {
        (&other.name, &other.variant) == (&record.name, &record.variant) && other.params != record.params
    };
    let swept = record.role.as_ref()?.swept.as_deref().unwrap_or("size");
    all.iter().any(is_twin).then(|| record.params.get(swept).map(ToString::to_string))?
}

fn row(record: &Record, all: &[Record]) -> Vec<String> {
    let several_devices = all.iter().any(|other| other.device != record.device);
    let median = record.median_s.filter(|_| record.status != Status::Fail);
    let mut notes = record.flags.clone();
    notes.extend(record.role.iter().filter_map(|role| role.level.clone()));
    notes.extend(share_of_peak(record, all).filter(|&share| share > 1.0).map(|_| "over the peak".to_owned()));
    notes.extend(record.emulated.then(|| "emulated".to_owned()));
    notes.extend(record.reason.iter().filter_map(|reason| reason.lines().next().map(str::to_owned)));
    let cells = [
        several_devices.then(|| format!("[{}] {}", record.device.index, record.device.name)),
        Some(record.name.clone()),
        Some(record.variant.clone()),
        size(record, all),
        median.map(seconds),
        record.rate.as_ref().map(|rate| format!("{} {}", significant(rate.value), rate.unit)),
        median.map(|_| format!("{:.1}%", 100.0 * stats::spread(&record.samples_s))),
        Some(record.status.name().to_owned()),
        speed_up(record, all).map(|ratio| format!("{ratio:.2}x")),
        share_of_peak(record, all).map(|share| format!("{:.1}%", 100.0 * share)),
        Some(notes.join("; ")),
    ];
    cells.map(Option::unwrap_or_default).into()
}

pub fn results(records: &[Record]) -> String {
    let header = [
        "Device", "Name", "Variant", "Size", "Median", "Rate", "Spread", "Check", "Speed-up", "Of peak",
        "Notes",
    ];
    layout(&header, &records.iter().map(|record| row(record, records)).collect::<Vec<_>>())
}
