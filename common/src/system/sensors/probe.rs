//! One sensor, and what the sensors say at one moment.

use crate::results::sensors::{Limits, Link};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// Values outside these are garbled.
pub const CLOCKS_MHZ: RangeInclusive<f64> = 10.0..=10_000.0;
pub const POWERS_W: RangeInclusive<f64> = 0.1..=10_000.0;
const TEMPERATURES_C: RangeInclusive<f64> = 1.0..=150.0;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    ClockMhz(f64),
    MeasuredClockMhz(f64),
    /// A mean over up to the last second.
    PowerW(f64),
    /// Since some fixed moment.
    EnergyJ(f64),
    TemperatureC(f64),
    Throttling(BTreeSet<&'static str>),
    /// The corrected errors so far, and the uncorrected.
    Ecc([u64; 2]),
    Link(Link),
}

impl Value {
    pub fn is_plausible(&self) -> bool {
        match self {
            Self::ClockMhz(clock) | Self::MeasuredClockMhz(clock) => CLOCKS_MHZ.contains(clock),
            Self::PowerW(power) => POWERS_W.contains(power),
            Self::TemperatureC(temperature) => TEMPERATURES_C.contains(temperature),
            // Drivers say "unknown" with every bit set.
            Self::Ecc(counts) => counts.iter().all(|&count| count < u32::MAX.into()),
            _ => true,
        }
    }
}

pub struct Probe {
    pub read: Box<dyn FnMut() -> Option<Value>>,
    /// It is dear and changes slowly, so it is not part of every reading.
    pub is_occasional: bool,
}

impl Probe {
    pub fn new(read: impl FnMut() -> Option<Value> + 'static) -> Self {
        Self { read: Box::new(read), is_occasional: false }
    }

    pub fn occasional(read: impl FnMut() -> Option<Value> + 'static) -> Self {
        Self { is_occasional: true, ..Self::new(read) }
    }
}

/// All that one device has.
#[derive(Default)]
pub struct Source {
    pub probes: Vec<Probe>,
    pub limits: Limits,
}
