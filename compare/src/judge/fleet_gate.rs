//! `--fail-outliers`: is every node there, and sound?

use crate::judge::analysis::Analysis;
use crate::judge::decision::{ALLOW_MISSING, Decision};
use crate::judge::fleet::BadNode;
use crate::model::machine::Machine;
use common::base::text::{count, is_or_are, listed};
use common::results::outcome::Status;

const MOST_NAMED: usize = 5;

/// What fails a machine even where there is no other of its model.
fn own_fault(machine: &Machine) -> Option<String> {
    let is_wrong = machine.cells.values().any(|cell| cell.status() == Status::Fail);
    let fault = is_wrong.then(|| "has wrong results".into()).or(machine.new_errors(None))?;
    Some(format!("{} {fault}", machine.name))
}

pub fn decide(Analysis { machines, fleets, .. }: &Analysis, allows_missing: bool) -> Decision {
    let nodes: usize = fleets.iter().map(|fleet| fleet.nodes.len()).sum();
    let only_lacks_rows = |bad: &&BadNode| bad.only_lacks_rows(&machines[bad.node]);
    let bad = fleets.iter().flat_map(|fleet| &fleet.bad);
    let bad: Vec<_> = bad.filter(|bad| !(allows_missing && only_lacks_rows(bad))).collect();
    let mut faults: Vec<_> =
        fleets.iter().filter(|_| !allows_missing).flat_map(|fleet| fleet.shortages(machines)).collect();
    let names = listed(bad.iter().map(|bad| &machines[bad.node].name), MOST_NAMED);
    faults.extend(
        (!bad.is_empty())
            .then(|| format!("{} of {nodes} nodes {} bad: {names}", bad.len(), is_or_are(bad.len()))),
    );
    if !faults.is_empty() {
        Decision::BadNodes { faults, cure: bad.iter().all(only_lacks_rows).then_some(ALLOW_MISSING) }
    } else if let Some(fault) = machines.iter().find_map(own_fault) {
        Decision::BadNodes { faults: vec![fault], cure: None }
    } else if nodes < machines.len() {
        let unjudged = count(machines.len() - nodes, "machine");
        Decision::Undecided(vec![format!(
            "{unjudged} could not be judged, because that takes three nodes of one model"
        )])
    } else {
        Decision::Passed(vec![format!("all {nodes} nodes are sound")])
    }
}
