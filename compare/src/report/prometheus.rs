//! A comparison in Prometheus's text format, for node_exporter's textfile collector. Everything is a gauge, in base units.

use crate::judge::analysis::Analysis;
use crate::judge::decision::{self, Decision};
use crate::judge::scorecard::{self, Score};
use crate::model::machine::Machine;
use crate::model::setup;
use anyhow::Result;
use common::base::text::printable;
use common::results::outcome::Status;
use common::results::role::Quantity;
use jiff::Timestamp;
use prometheus::{GaugeVec, Opts, Registry, TextEncoder};
use std::collections::BTreeMap;

type Labels = Vec<(&'static str, String)>;

#[derive(Default)]
struct Gauges(BTreeMap<String, GaugeVec>);

impl Gauges {
    fn set(&mut self, name: &str, help: &str, labels: &Labels, value: Option<f64>) -> Result<()> {
        let Some(value) = value else { return Ok(()) };
        if !self.0.contains_key(name) {
            let names: Vec<_> = labels.iter().map(|label| label.0).collect();
            self.0.insert(name.into(), GaugeVec::new(Opts::new(format!("clmark_{name}"), help), &names)?);
        }
        let values: Vec<_> = labels.iter().map(|label| printable(&label.1)).collect();
        self.0[name].get_metric_with_label_values(&values)?.set(value);
        Ok(())
    }

    fn of_device(&mut self, machine: &Machine, own: &Labels, is_bad: Option<bool>) -> Result<()> {
        let (device, known) = (&machine.device, |fact: &Option<String>| fact.clone().unwrap_or_default());
        let facts = [
            ("model", setup::hardware(machine).into()),
            ("driver", setup::driver(machine)),
            ("pci_address", known(&device.pci_address)),
            ("uuid", known(&device.uuid)),
            ("serial", known(&device.serial)),
            ("version", machine.tool.version.clone()),
        ];
        let starts = machine.cells.values().filter_map(|cell| cell.started.parse::<Timestamp>().ok());
        self.set("device_info", "What the device is.", &[own, &facts[..]].concat(), Some(1.0))?;
        for (name, help, value) in [
            ("device_memory_bytes", "The device's memory.", device.memory_bytes.map(|bytes| bytes as f64)),
            ("device_bad", "1 if it is a bad device of its fleet.", is_bad.map(f64::from)),
            (
                "unfinished_runs",
                "The runs that crashed or were cut short.",
                Some(machine.unfinished_runs() as f64),
            ),
            (
                "last_run_timestamp_seconds",
                "When the latest case started.",
                starts.max().map(|time| time.as_second() as f64),
            ),
        ] {
            self.set(name, help, own, value)?;
        }
        Ok(())
    }

    fn of_figure(&mut self, score: &Score, own: &Labels) -> Result<()> {
        let labels = &[
            &own[..],
            &[("benchmark", score.key.benchmark.clone()), ("figure", score.figure.name().into())],
        ]
        .concat();
        let (work, scale) = match score.cell.role.quantity {
            Some(Quantity::Bytes) => ("bytes", 1e9),
            Some(Quantity::Operations) => ("operations", 1e9),
            Some(Quantity::Tokens) => ("tokens", 1.0),
            _ => {
                return self.set(
                    "figure_seconds",
                    "The time of a launch or a load.",
                    labels,
                    Some(score.rate.recip()),
                );
            }
        };
        let per_joule = score.energy.map(|energy| scale * energy.work_per_joule);
        self.set(
            &format!("figure_{work}_per_second"),
            "The best rate of a figure.",
            labels,
            Some(scale * score.rate),
        )?;
        self.set(&format!("figure_{work}_per_joule"), "A figure's work for each joule.", labels, per_joule)?;
        self.set(
            "figure_power_watts",
            "The power during a figure.",
            labels,
            score.energy.map(|energy| energy.power_w),
        )?;
        self.set(
            "figure_limit_ratio",
            "A figure's rate over the hardware's limit.",
            labels,
            score.share_of_limit(),
        )
    }

    fn of_rows(&mut self, analysis: &Analysis, index: usize, own: &Labels) -> Result<()> {
        let machine = &analysis.machines[index];
        let base = analysis.base_of(index).filter(|_| !analysis.is_survey());
        let rows = base.map(|base| analysis.matchup(base, machine).rows).unwrap_or_default();
        let ratios: BTreeMap<_, _> =
            rows.iter().filter_map(|row| Some((row.key, row.judged?.0.ratio))).collect();
        for (key, cell) in &machine.cells {
            let row = [
                ("benchmark", key.benchmark.clone()),
                ("name", key.name.clone()),
                ("variant", key.variant.clone()),
                ("params", key.params_text()),
            ];
            let labels = &[own, &row[..]].concat();
            let has_failed = cell.status() >= Status::Error;
            self.set(
                "row_failed",
                "1 if the row was wrong or ended in an error.",
                labels,
                Some(has_failed.into()),
            )?;
            self.set(
                "row_seconds",
                "The time of one iteration of a row that passed.",
                labels,
                cell.timing.map(|own| own.seconds()),
            )?;
            self.set("row_time_ratio", "A row's time over the base's.", labels, ratios.get(key).copied())?;
        }
        Ok(())
    }
}

pub fn text(analysis: &Analysis, decisions: &[Decision]) -> Result<String> {
    let mut gauges = Gauges::default();
    for (index, machine) in analysis.machines.iter().enumerate() {
        let own = vec![
            ("machine", machine.name.clone()),
            ("host", machine.host.label.clone()),
            ("device", machine.device.index.to_string()),
        ];
        let fleet = analysis.fleets.iter().find(|fleet| fleet.devices.contains(&index));
        gauges.of_device(
            machine,
            &own,
            fleet.map(|fleet| fleet.bad.iter().any(|bad| bad.device == index)),
        )?;
        scorecard::scores(machine).iter().try_for_each(|score| gauges.of_figure(score, &own))?;
        gauges.of_rows(analysis, index, &own)?;
    }
    let status = (!decisions.is_empty()).then(|| decision::exit_status(decisions).into());
    gauges.set(
        "gate_exit_status",
        "0 if the gate passed, 1 if it failed, and 4 if it could not decide.",
        &Vec::new(),
        status,
    )?;
    let registry = Registry::new();
    gauges.0.into_values().try_for_each(|gauge| registry.register(Box::new(gauge)))?;
    Ok(TextEncoder::new().encode_to_string(&registry.gather())?)
}
