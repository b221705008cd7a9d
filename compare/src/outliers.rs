//! The slow node in a rack: a machine that stands apart from others with the same device.

use crate::machine::{Key, Machine};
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
    let mut sums = vec![(0.0, 0.0, 0.0); like.len()];
    for key in keys.into_iter().filter(|key| key.benchmark == benchmark) {
        let timings: Vec<_> = like.iter().map(|machine| machine.cells.get(key)?.timing).collect();
        let mut present: Vec<_> = timings.iter().flatten().collect();
        if present.len() < 3 {
            continue;
        }
        present.sort_by(|a, b| a.seconds().total_cmp(&b.seconds()));
        let typical = *present[(present.len() - 1) / 2];
        for (sum, ratio) in
            sums.iter_mut().zip(&timings).filter_map(|(sum, own)| Some((sum, own.as_ref()?.over(typical))))
        {
            *sum = (sum.0 + ratio.ratio.ln(), sum.1 + (ratio.high / ratio.ratio).ln().powi(2), sum.2 + 1.0);
        }
    }
    sums.into_iter()
        .map(|(logs, squares, count): (f64, f64, f64)| {
            (count > 0.0).then(|| (logs / count, squares.sqrt() / count))
        })
        .collect()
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
