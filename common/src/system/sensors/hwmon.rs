//! The kinds of file that CPUs and GPUs have in common.

use crate::system::sensors::probe::{POWERS_W, Probe, Value};
use crate::system::sysfs;
use std::path::PathBuf;

/// The highest of some files of thousandths of a degree.
pub fn temperature(files: Vec<PathBuf>) -> Probe {
    Probe::new(move || {
        let values = files.iter().filter_map(sysfs::number).map(|value| value as f64 / 1e3);
        let plausible = values.filter(|&value| Value::TemperatureC(value).is_plausible());
        plausible.reduce(f64::max).map(Value::TemperatureC)
    })
}

pub fn watts(file: PathBuf) -> Option<f64> {
    Some(sysfs::number(file)? as f64 / 1e6).filter(|power| POWERS_W.contains(power))
}

/// A file that counts microjoules, with the count at which it starts again from zero, if that is known.
pub struct Counter {
    pub file: PathBuf,
    pub range: Option<u64>,
}

/// The sum of some counters. It has no value unless all of them have one.
pub fn energy(counters: Vec<Counter>) -> Probe {
    let (mut before, mut total_j) = (Vec::new(), 0.0);
    Probe::new(move || {
        let now: Vec<_> =
            counters.iter().map(|counter| sysfs::number(&counter.file)).collect::<Option<_>>()?;
        let gain = |((&now, before), counter): ((&u64, u64), &Counter)| {
            now.checked_sub(before).or_else(|| counter.range?.checked_sub(before)?.checked_add(now))
        };
        let gains = now.iter().zip(std::mem::replace(&mut before, now.clone())).zip(&counters).map(gain);
        total_j += gains.map(|gain| Some(gain? as f64 / 1e6)).sum::<Option<f64>>()?;
        (!counters.is_empty()).then_some(Value::EnergyJ(total_j))
    })
}

#[test]
fn a_counter_that_wraps_or_is_garbled_loses_no_energy() {
    let folder = tempfile::tempdir().unwrap();
    let readings = |range| {
        let file = folder.path().join("energy_uj");
        let mut probe = energy(vec![Counter { file: file.clone(), range }]);
        ["7000000", "9000000", "", "1000000", "2000000"].map(|text| {
            std::fs::write(&file, text).unwrap();
            (probe.read)()
        })
    };
    let joules = |values: [Option<f64>; 5]| values.map(|value| value.map(Value::EnergyJ));
    assert_eq!(readings(Some(10_000_000)), joules([Some(0.0), Some(2.0), None, Some(4.0), Some(5.0)]));
    // With no range, what came between is unknown, and no power may be taken across the gap.
    assert_eq!(readings(None)[3], None);
}
