//! The rows as tidy data: one line for each row on each machine, with one typed value in each column.

use crate::judge::analysis::{Analysis, Row};
use crate::model::cell::Cell;
use crate::model::machine::Machine;
use crate::model::setup;
use crate::statistics::pairs::Pairs;
use anyhow::{Result, ensure};
use common::base::error::BadInput;
use common::base::text::printable;
use common::results::record::Fields;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

/// The columns that every line has, in their order. Those of the parameters follow.
const COLUMNS: [&str; 27] = [
    "machine",
    "benchmark",
    "name",
    "variant",
    "params",
    "status",
    "rounds",
    "time_s",
    "rate",
    "unit",
    "emulated",
    "base_time_s",
    "ratio",
    "low",
    "high",
    "verdict",
    "notes",
    "base",
    "pairs",
    "could_miss",
    "format",
    "device",
    "date",
    "bytes",
    "operations",
    "clock_mhz",
    "power_w",
];
/// Results leave this parameter out where it is f32.
const PRECISION: &str = "precision";
const MOST_PARAMETERS: usize = 500;

/// The base's lines have no ratio.
struct Line<'a> {
    machine: &'a Machine,
    base: Option<&'a Machine>,
    row: Row<'a>,
}

/// Values are made line by line, since a large fleet has millions.
pub struct Lines<'a> {
    lines: Vec<Line<'a>>,
    /// Each parameter's column, with the value of a row that lacks it.
    blanks: Fields,
}

fn column_of(parameter: &str) -> String {
    if COLUMNS.contains(&parameter) { format!("param_{parameter}") } else { parameter.to_owned() }
}

fn parameters(row: &Row) -> Fields {
    let Some(cell) = row.other.or(row.base) else { return Fields::new() };
    let precision = cell.role.format.as_deref().map(|format| (PRECISION.to_owned(), format.into()));
    precision
        .into_iter()
        .chain(cell.params.iter().map(|(name, value)| (column_of(name), value.clone())))
        .collect()
}

fn values(&Line { machine, base, ref row }: &Line, blanks: &Fields) -> Fields {
    let time = |cell: Option<&Cell>| Some(cell?.timing?.seconds());
    let (ratio, verdict) = row.judged.filter(|_| base.is_some()).unzip();
    let ((rate, unit), known) = (row.other.and_then(Cell::stated_rate).unzip(), row.other.or(row.base));
    let notes = match base {
        Some(_) => Some(row.notes()),
        None => {
            row.other.and_then(|cell| cell.outcome.reason().map(str::to_owned).or_else(|| cell.drift_note()))
        }
    };
    let format = known.and_then(|cell| cell.role.format.as_deref());
    let date =
        row.other.and_then(|cell| cell.started.get(..10)).or(machine.dates.first().map(String::as_str));
    let mut line = common::fields! {
        "machine" => machine.name, "benchmark" => row.key.benchmark, "name" => row.key.name, "variant" => row.key.variant,
        "params" => known.map(|cell| &cell.params),
        "status" => row.other.map_or("missing", |cell| cell.status().name()),
        "rounds" => row.other.map_or(0, |cell| cell.rounds.len()),
        "time_s" => time(row.other), "rate" => rate, "unit" => unit,
        "emulated" => row.other.is_some_and(|cell| cell.emulated),
        "base_time_s" => time(base.and(row.base)),
        "ratio" => ratio.map(|ratio| ratio.ratio), "low" => ratio.map(|ratio| ratio.low), "high" => ratio.map(|ratio| ratio.high),
        "verdict" => verdict.map(|verdict| verdict.name()), "notes" => notes.unwrap_or_default(),
        "base" => base.map(|base| &base.name),
        "pairs" => base.and(row.pairs.as_ref()).map_or(0, Pairs::count),
        "could_miss" => base.and(row.could_miss()),
        "format" => format.unwrap_or("none"), "device" => setup::hardware(machine), "date" => date,
        "bytes" => known.map(|cell| cell.work.bytes), "operations" => known.map(|cell| cell.work.flops),
        "clock_mhz" => row.other.and_then(Cell::clock_mhz), "power_w" => row.other.and_then(|cell| cell.sensors.power_w),
    };
    line.extend(blanks.clone().into_iter().chain(parameters(row)));
    line
}

/// A leading apostrophe keeps a spreadsheet from running the cell as a formula.
fn defuse(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

impl<'a> Lines<'a> {
    pub fn of(analysis: &'a Analysis) -> Result<Self> {
        let mut lines = Vec::new();
        for (index, machine) in analysis.machines.iter().enumerate() {
            let base = analysis.base_of(index);
            let mut rows = analysis.matchup(base.unwrap_or(machine), machine).rows;
            let unlisted: Vec<_> = machine
                .cells
                .iter()
                .filter(|(key, _)| key.is_headline() && rows.iter().all(|row| row.key != *key))
                .collect();
            rows.extend(
                unlisted
                    .into_iter()
                    .map(|(key, cell)| Row::new(key, None, Some(cell), analysis.least_effect)),
            );
            lines.extend(rows.into_iter().map(|row| Line { machine, base, row }));
        }
        // A switch that a row lacks is off, which keeps its column of one type.
        let mut blanks = Fields::new();
        for (name, value) in lines.iter().flat_map(|line| parameters(&line.row)) {
            blanks.entry(name).or_insert(if value.is_boolean() { json!(false) } else { Value::Null });
        }
        ensure!(
            blanks.len() <= MOST_PARAMETERS,
            BadInput(format!(
                "the rows have over {MOST_PARAMETERS} different parameters; choose some rows with --filter"
            ))
        );
        Ok(Self { lines, blanks })
    }

    pub fn csv(&self) -> Result<String> {
        let columns = || COLUMNS.into_iter().chain(self.blanks.keys().map(String::as_str));
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(columns().map(defuse))?;
        for line in &self.lines {
            let values = values(line, &self.blanks);
            writer.write_record(columns().map(|column| match &values[column] {
                _ if column == "params" => defuse(&line.row.key.params_text()),
                Value::Null => String::new(),
                Value::String(text) => defuse(text),
                other => other.to_string(),
            }))?;
        }
        let text = String::from_utf8(writer.into_inner()?)?;
        // Excel takes a file for UTF-8 only after this mark, which plain ASCII is spared.
        Ok(if text.is_ascii() { text } else { format!("\u{feff}{text}") })
    }
}

impl Serialize for Lines<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.lines.iter().map(|line| values(line, &self.blanks)))
    }
}
