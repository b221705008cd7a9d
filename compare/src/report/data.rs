//! A comparison as JSON.

use crate::judge::analysis::{Analysis, Matchup};
use crate::judge::fleet::{BadDevice, Blame, Fleet};
use crate::judge::health;
use crate::judge::scorecard::{self, Score};
use crate::model::machine::Machine;
use crate::model::setup::{self, Difference};
use crate::report::answer::unused_units;
use crate::report::lines::Lines;
use crate::report::outline::Outline;
use anyhow::Result;
use common::output::json::pretty;
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    summary: Value,
    rows: Lines<'a>,
}

fn score(machine: &Machine, score: &Score) -> Value {
    json!({
        "figure": score.figure.name(), "title": score.figure.title(), "section": score.figure.section().title(), "rate": score.cell.stated_rate().map(|rate| rate.0),
        "unit": score.unit, "error": score.error(), "variant": score.key.variant, "params": score.cell.params,
        "share": score.share.map(|share| share.value), "ceiling": score.share.map(|share| &share.ceiling.figure),
        "limit": score.limit, "share_of_limit": score.share_of_limit(), "notes": score.notes(),
        "work_per_joule": score.energy.map(|energy| energy.work_per_joule), "power_w": score.energy.map(|energy| energy.power_w),
        "power_covers": score.energy.map(|_| setup::power_scope(machine)),
        "rate_per_price": machine.price.filter(|_| score.counts_work()).map(|price| score.rate / price),
    })
}

fn outlier(analysis: &Analysis, fleet: &Fleet, bad: &BadDevice) -> Value {
    let slow = bad.slow.iter().map(|&figure| &fleet.figures[figure]);
    let figures = slow.map(|figure| {
        let (reading, (expected, unit)) = (&figure.readings[&bad.device], figure.standard.parts());
        json!({"figure": figure.name, "ratio": reading.speed.recip(), "measured": reading.amount.parts().0, "expected": expected, "unit": unit})
    });
    let Machine { name, device, .. } = &analysis.machines[bad.device];
    json!({
        "machine": name, "benchmark": bad.benchmark, "ratio": bad.speed.map(f64::recip), "blame": bad.blame,
        "host": fleet.rack.node_of(bad.device).map(|node| &node.name), "index": device.index,
        "pci_address": device.pci_address, "uuid": device.uuid, "serial": device.serial,
        "like_machines": fleet.devices.len(), "figures": figures.collect::<Value>(),
        "wrong": bad.wrong, "failed": bad.failed, "missing": bad.missing, "errors": bad.errors,
        "differences": bad.differences.iter().map(Difference::sentence).collect::<Value>(),
    })
}

/// A host that lacks some of its devices has the fields of a bad node.
fn short_hosts(analysis: &Analysis, fleet: &Fleet) -> impl Iterator<Item = Value> {
    fleet.short_hosts.iter().zip(fleet.shortages(&analysis.machines)).map(|(host, shortage)| {
        json!({
            "machine": host.name, "benchmark": "", "ratio": null, "like_machines": fleet.devices.len(), "figures": [],
            "wrong": [], "failed": [], "missing": [format!("{} {shortage}", host.name)], "errors": null, "differences": [],
            "blame": Blame::Node, "host": host.name, "index": null, "pci_address": null, "uuid": null, "serial": null,
        })
    })
}

pub fn json(analysis: &Analysis) -> Result<String> {
    let matchups = analysis.matchups();
    let describe = |(index, machine): (usize, &Machine)| {
        let aborted: Vec<_> = machine.deaths.iter().map(ToString::to_string).collect();
        let base = analysis.base_of(index);
        let differences = base.map(|base| setup::differences(base, machine)).unwrap_or_default();
        json!({
            "name": machine.name, "host": machine.host, "device": machine.device, "tool": machine.tool,
            "rounds": machine.rounds(), "aborted": aborted, "base": base.map(|base| &base.name), "dates": machine.dates,
            "price": machine.price, "limits": machine.limits, "findings": health::findings(machine),
            "scorecard": scorecard::scores(machine).iter().map(|own| score(machine, own)).collect::<Vec<_>>(),
            "differences": differences.iter().map(Difference::sentence).collect::<Vec<_>>(),
        })
    };
    let mut means = Vec::new();
    for matchup in &matchups {
        means.extend(matchup.means().into_iter().map(|mean| {
            json!({
                "machine": matchup.other.name, "benchmark": mean.benchmark, "rows": mean.verdicts.len(),
                "ratio": mean.ratio.ratio, "low": mean.ratio.low, "high": mean.ratio.high,
            })
        }));
    }
    let alone = analysis.matchups.missing.iter().chain(&analysis.matchups.added);
    let outliers = analysis.fleets.iter().flat_map(|fleet| {
        fleet.bad.iter().map(|bad| outlier(analysis, fleet, bad)).chain(short_hosts(analysis, fleet))
    });
    let summary = json!({
        "answers": Outline::of(analysis).answers(),
        "currency": analysis.currency,
        "unused_matrix_units": unused_units(analysis),
        "base": analysis.machines[analysis.base].name,
        "least_effect": analysis.least_effect,
        "one_round": matchups.iter().any(Matchup::has_lone_rounds),
        "machines": analysis.machines.iter().enumerate().map(describe).collect::<Vec<_>>(),
        "without_partner": alone.map(|&index| &analysis.machines[index].name).collect::<Vec<_>>(),
        "geometric_means": means,
        "outliers": outliers.collect::<Value>(),
    });
    Ok(pretty(&Document { summary, rows: Lines::of(analysis)? })?)
}
