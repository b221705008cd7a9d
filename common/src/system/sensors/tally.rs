//! From readings to a result's summary, in memory that does not grow with the run.

use crate::results::sensors::{Clock, Ecc, POWER, Sensors};
use crate::system::sensors::probe::{POWERS_W, Value};
use std::collections::{BTreeMap, VecDeque};

/// A reading of power is a mean over this long, and a counter of energy is no better over less.
const POWER_SPAN_S: f64 = 1.0;
/// The share of that span which timed samples must have filled.
const LEAST_LOAD: f64 = 0.8;
/// A power cap that an earlier load brought on lasts for up to this long.
const LINGERING_S: f64 = POWER_SPAN_S;

/// When a reading was taken, and how long the timed samples had lasted by then.
#[derive(Clone, Copy)]
pub struct Moment {
    pub at_s: f64,
    pub timed_s: f64,
}

#[derive(Clone, Default)]
pub struct Tally {
    sensors: Sensors,
    /// How often each whole number of megahertz was read.
    clocks: BTreeMap<u32, u64>,
    is_clock_measured: bool,
    first_s: Option<f64>,
    /// How long after the first reading the power cap was last seen.
    capped_s: f64,
    /// Back to the last one that is a whole span old, each with its count of energy.
    recent: VecDeque<(Moment, Option<f64>)>,
    /// The sums of the powers and of their spans' loads, and how many there were.
    powers: (f64, f64, f64),
}

impl Tally {
    pub(super) fn add(&mut self, now: Moment, values: Vec<Value>) {
        let (sensors, mut power_w, mut energy_j) = (&mut self.sensors, None, None);
        let age_s = now.at_s - *self.first_s.get_or_insert(now.at_s);
        sensors.readings += 1;
        for value in values {
            self.is_clock_measured |= matches!(value, Value::MeasuredClockMhz(_));
            match value {
                Value::ClockMhz(clock) | Value::MeasuredClockMhz(clock) => {
                    *self.clocks.entry(clock.round() as u32).or_default() += 1;
                }
                Value::PowerW(power) => power_w = Some(power),
                Value::EnergyJ(energy) => energy_j = Some(energy),
                Value::TemperatureC(value) => {
                    sensors.temperature_c = Some(value.max(sensors.temperature_c.unwrap_or(value)));
                }
                Value::Throttling(reasons) => {
                    self.capped_s = if reasons.contains(&POWER) { age_s } else { self.capped_s };
                    sensors.throttling.extend(reasons.into_iter().map(String::from))
                }
                Value::Ecc([corrected, uncorrected]) => {
                    sensors.ecc = Some(Ecc { corrected, uncorrected, ..Ecc::default() });
                }
                Value::Link(link) => sensors.link = sensors.link.max(Some(link)),
            }
        }
        if age_s >= 2.0 * LINGERING_S && self.capped_s < LINGERING_S {
            sensors.throttling.remove(POWER);
        }
        self.add_power(now, power_w, energy_j);
    }

    fn add_power(&mut self, now: Moment, power_w: Option<f64>, energy_j: Option<f64>) {
        let is_old = |(moment, _): &(Moment, _)| now.at_s - moment.at_s >= POWER_SPAN_S;
        self.recent.push_back((now, energy_j));
        while self.recent.get(1).is_some_and(is_old) {
            self.recent.pop_front();
        }
        let Some(&(then, energy_then_j)) = self.recent.front().filter(|first| is_old(first)) else { return };
        let span_s = now.at_s - then.at_s;
        let load = (now.timed_s - then.timed_s) / span_s;
        let power_w = power_w.or_else(|| Some((energy_j? - energy_then_j?) / span_s));
        if let Some(power_w) = power_w.filter(|power_w| load >= LEAST_LOAD && POWERS_W.contains(power_w)) {
            self.powers = (self.powers.0 + power_w, self.powers.1 + load, self.powers.2 + 1.0);
        }
    }

    /// `known` are the counts that earlier results saw.
    pub(super) fn count_new_errors(&mut self, known: &mut Option<[u64; 2]>) {
        let Some(ecc) = &mut self.sensors.ecc else { return };
        let counts = [ecc.corrected, ecc.uncorrected];
        let before = known.replace(counts).unwrap_or(counts);
        // A count that fell was reset.
        [ecc.new_corrected, ecc.new_uncorrected] =
            [0, 1].map(|kind| counts[kind].saturating_sub(before[kind]));
    }

    fn clock(&self) -> Option<Clock> {
        let (count, mut seen) = (self.clocks.values().sum::<u64>(), 0);
        let (&median, _) = self.clocks.iter().find(|&(_, times)| {
            seen += times;
            2 * seen > count
        })?;
        let (&least, &most) = (self.clocks.keys().next()?, self.clocks.keys().next_back()?);
        let [least, median, most] = [least, median, most].map(f64::from);
        Some(Clock { least, median, most, measured: self.is_clock_measured })
    }

    /// `rate` is that of the timed samples. `None` if no sensor said anything.
    pub fn summary(self, rate: Option<f64>) -> Option<Sensors> {
        let (powers_w, loads, count) = self.powers;
        let has_power = count > 0.0;
        let sensors = Sensors {
            clock_mhz: self.clock(),
            power_w: has_power.then(|| (10.0 * powers_w / count).round() / 10.0),
            // The energy of the pauses between samples counts too.
            work_per_joule: rate.filter(|_| has_power).map(|rate| rate * loads / powers_w),
            ..self.sensors
        };
        (sensors != Sensors { readings: sensors.readings, ..Sensors::default() }).then_some(sensors)
    }
}

#[cfg(test)]
mod tests {
    use crate::system::sensors::tally::{Moment, Sensors, Tally, Value};

    /// Twenty readings a second, with the device busy for a share of the time.
    fn summary(seconds: f64, load: f64, values: impl Fn(f64) -> Vec<Value>) -> Sensors {
        let mut tally = Tally::default();
        for at_s in (0..(20.0 * seconds) as u32).map(|tick| f64::from(tick) / 20.0) {
            tally.add(Moment { at_s, timed_s: load * at_s }, values(at_s));
        }
        assert!(tally.recent.len() <= 22);
        tally.summary(Some(1000.0)).unwrap_or_default()
    }

    #[test]
    fn power_needs_a_whole_second_of_load_and_leaves_out_the_first() {
        let rising = |at_s: f64| vec![Value::PowerW(if at_s < 1.0 { 90.0 } else { 500.0 })];
        assert_eq!((summary(0.9, 1.0, rising).power_w, summary(9.0, 0.5, rising).power_w), (None, None));
        let long = summary(600.0, 0.9, rising);
        assert!(long.power_w == Some(500.0) && (long.work_per_joule.unwrap() - 1.8).abs() < 1e-9);
        assert_eq!(summary(3.0, 1.0, |at_s| vec![Value::EnergyJ(5e6 + 120.0 * at_s)]).power_w, Some(120.0));
    }

    #[test]
    fn a_power_cap_that_ends_as_a_long_run_begins_was_the_last_loads() {
        let is_throttled = |seconds, capped: std::ops::Range<f64>| {
            let reasons = |at_s| {
                vec![Value::Throttling(capped.contains(&at_s).then_some("power").into_iter().collect())]
            };
            !summary(seconds, 1.0, reasons).throttling.is_empty()
        };
        assert!(!is_throttled(3.0, 0.0..0.8));
        assert!(is_throttled(0.4, 0.0..0.3) && is_throttled(3.0, 0.0..1.3) && is_throttled(3.0, 2.0..2.1));
    }

    #[test]
    fn the_clock_has_its_least_median_and_most() {
        let clock = summary(5.0, 1.0, |at_s| {
            vec![Value::ClockMhz(if at_s < 1.0 { 1980.0 } else { 1400.0 + at_s.floor() })]
        });
        assert_eq!(
            clock.clock_mhz.map(|clock| [clock.least, clock.median, clock.most]),
            Some([1401.0, 1403.0, 1980.0])
        );
    }
}
