//! The rows as tidy data: one line for each row on each machine, with one typed value in each column.

use crate::judge::analysis::{Analysis, Row};
use crate::model::cell::Cell;
use crate::model::machine::Machine;
use crate::model::setup;
use crate::report::tidy::{Columns, Parameters};
use crate::statistics::pairs::Pairs;
use anyhow::Result;
use common::results::record::Fields;
use serde::{Serialize, Serializer};

/// The columns that every line has, in their order. Those of the parameters follow.
const COLUMNS: [&str; 32] = [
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
    "work_per_joule",
    "host",
    "pci_address",
    "memory_bytes",
    "price",
];

/// The base's lines have no ratio.
struct Line<'a> {
    machine: &'a Machine,
    base: Option<&'a Machine>,
    row: Row<'a>,
}

/// Values are made line by line, since a large fleet has millions.
pub struct Lines<'a> {
    lines: Vec<Line<'a>>,
    columns: Columns,
}

fn parameters<'a>(row: &Row<'a>) -> Option<Parameters<'a>> {
    row.other.or(row.base).map(|cell| (&cell.params, cell.role.format.as_deref()))
}

fn values(&Line { machine, base, ref row }: &Line, columns: &Columns) -> Fields {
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
    let line = common::fields! {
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
        "work_per_joule" => row.other.and_then(|cell| cell.timing.and(cell.sensors.work_per_joule)),
        "host" => machine.host.label, "pci_address" => machine.device.pci_address,
        "memory_bytes" => machine.device.memory_bytes, "price" => machine.price,
    };
    columns.complete(line, parameters(row))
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
        Ok(Self {
            columns: Columns::new(&COLUMNS, lines.iter().filter_map(|line| parameters(&line.row)))?,
            lines,
        })
    }

    pub fn csv(&self) -> Result<String> {
        self.columns.csv(self.lines.iter().map(|line| {
            let mut values = values(line, &self.columns);
            values.insert("params".into(), line.row.key.params_text().into());
            values
        }))
    }
}

impl Serialize for Lines<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.lines.iter().map(|line| values(line, &self.columns)))
    }
}
