//! The slow node in a rack: a machine that stands apart from others with the same device.

use crate::estimate::Ratio;
use crate::key::Key;
use crate::machine::Machine;
use common::stats;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// How many robust standard deviations from its peers make a machine an outlier.
const DEVIATIONS: f64 = 4.0;
/// Turns a median absolute deviation into a standard deviation.
const MAD_SCALE: f64 = 1.4826;

#[derive(Serialize)]
pub struct Outlier {
    pub machine: String,
    pub benchmark: String,
    /// Its time over the typical machine's, as a geometric mean over the benchmark's cases.
    pub ratio: f64,
    pub like_machines: usize,
}

/// A machine's mean logarithm of time over the typical machine's, and how much of that may be noise.
fn offsets(like: &[&Machine], benchmark: &str) -> Vec<Option<(f64, f64)>> {
    let keys: BTreeSet<&Key> = like.iter().flat_map(|machine| machine.cells.keys()).collect();
    let mut ratios = vec![Vec::new(); like.len()];
    for key in keys.into_iter().filter(|key| key.benchmark == benchmark) {
        let timings: Vec<_> = like.iter().map(|machine| machine.cells.get(key)?.timing).collect();
        let mut present: Vec<_> = timings.iter().flatten().collect();
        if present.len() < 3 {
            continue;
        }
        present.sort_by(|a, b| a.seconds().total_cmp(&b.seconds()));
        let typical = *present[(present.len() - 1) / 2];
        for (own, timing) in ratios.iter_mut().zip(&timings) {
            own.extend(timing.map(|timing| timing.over(typical)));
        }
    }
    let offset = |own: &Vec<Ratio>| {
        let logs: Vec<f64> = own.iter().map(|ratio| ratio.ratio.ln()).collect();
        let squares: f64 = own.iter().map(|ratio| (ratio.high / ratio.ratio).ln().powi(2)).sum();
        (!own.is_empty()).then(|| (stats::mean(&logs), squares.sqrt() / own.len() as f64))
    };
    ratios.iter().map(offset).collect()
}

pub fn find(machines: &[Machine], least_effect: f64) -> Vec<Outlier> {
    let mut kinds = BTreeMap::<_, Vec<&Machine>>::new();
    for machine in machines {
        kinds.entry((&machine.device.name, machine.device.compute_units)).or_default().push(machine);
    }
    let mut outliers = Vec::new();
    for like in kinds.values().filter(|like| like.len() >= 3) {
        let benchmarks: BTreeSet<_> =
            like.iter().flat_map(|machine| machine.cells.keys()).map(|key| &key.benchmark).collect();
        for benchmark in benchmarks {
            let offsets = offsets(like, benchmark);
            let sizes: Vec<f64> = offsets.iter().flatten().map(|(offset, _)| offset.abs()).collect();
            let scatter = DEVIATIONS * MAD_SCALE * stats::median(&sizes);
            for (machine, &(offset, noise)) in
                like.iter().zip(&offsets).filter_map(|(m, offset)| Some((m, offset.as_ref()?)))
            {
                if offset.abs() > scatter.max(least_effect.ln_1p() + noise) {
                    let (machine, benchmark) = (machine.name.clone(), benchmark.clone());
                    outliers.push(Outlier {
                        machine,
                        benchmark,
                        ratio: offset.exp(),
                        like_machines: like.len(),
                    });
                }
            }
        }
    }
    outliers
}
