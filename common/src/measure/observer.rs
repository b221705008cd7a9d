//! What goes on around the samples: other work on the CPUs, and the device's sensors.

use crate::kernel::target::Target;
use crate::results::flag::Flag;
use crate::results::record::{Conditions, Record};
use crate::results::role::Quantity;
use crate::results::sensors::Limits;
use crate::system::conditions::{self, Meter};
use crate::system::sensors::Tally;

/// With no target it watches the CPUs alone.
pub struct Observer<'a> {
    target: Option<&'a Target>,
    pub meter: Meter,
}

#[derive(Clone, Default)]
pub struct Observations {
    conditions: Option<Conditions>,
    pub is_contended: bool,
    readings: Tally,
    limits: Option<Limits>,
}

impl<'a> Observer<'a> {
    pub fn new(target: Option<&'a Target>) -> Self {
        // Those of a job that failed are not this one's.
        target.into_iter().for_each(|target| drop(target.sensors.take()));
        let workers = target.map(|target| target.context.workers.threads.clone());
        Self { target, meter: Meter::new(workers.unwrap_or_default()) }
    }

    pub fn during<T>(&self, sample: impl FnOnce() -> T) -> T {
        match self.target {
            Some(target) => target.sensors.during(sample),
            None => sample(),
        }
    }

    /// What it has seen since the last call.
    pub fn take(&mut self) -> Observations {
        let conditions = self.meter.take();
        let Some(Target { device, sensors, .. }) = self.target else {
            return Observations { conditions, ..Observations::default() };
        };
        // Any other device needs one CPU to feed it.
        let cpus_needed = if device.is_cpu() { device.compute_units() } else { 1 };
        Observations {
            conditions,
            is_contended: conditions.is_some_and(|seen| conditions::are_contended(&seen, cpus_needed)),
            readings: sensors.take(),
            limits: device.complete(sensors.limits()),
        }
    }
}

impl Observations {
    /// Instances that took turns share their readings, so only one that ran alone has the energy to itself.
    pub fn add_to(&self, record: &mut Record, ran_alone: bool) {
        let quantity = record.role.as_ref().and_then(|role| role.quantity);
        let counts_work = ran_alone && quantity.is_some_and(Quantity::counts_work);
        let rate = record.rate().filter(|_| counts_work).map(|rate| rate.value);
        (record.conditions, record.limits) = (self.conditions, self.limits.clone());
        record.sensors = self.readings.clone().summary(rate);
        if self.is_contended {
            record.raise(Flag::Contended);
        }
        if record.sensors.as_ref().is_some_and(|sensors| !sensors.throttling.is_empty()) {
            record.raise(Flag::Throttled);
        }
    }
}
