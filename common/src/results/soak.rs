//! The course of one load through a soak. It stays the same size however long that lasts.

use crate::results::sensors::Sensors;
use crate::results::stats;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Past this many spans, neighbours are joined in pairs.
pub const MOST_SPANS: usize = 96;
const MOST_FAULTS: usize = 100;
const FIRST_WINDOWS: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Soak {
    /// The seconds of an iteration in the quickest sample of the first window.
    pub burst_s: f64,
    /// The seconds of an iteration in each of the first windows.
    pub first_s: Vec<f64>,
    /// The slowest single window.
    pub worst: Span,
    /// The whole run, in order.
    pub spans: Vec<Span>,
    /// The first hundred windows with a wrong result.
    pub faults: Vec<Fault>,
}

/// One window, or several in a row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Span {
    /// Of its first window. A device's windows are numbered from 1, over all of its loads.
    pub number: u64,
    /// Seconds since the soak began.
    pub start_s: f64,
    pub end_s: f64,
    pub windows: u64,
    /// How many of them were wrong, throttled, or shared the CPUs with other work.
    pub wrong: u64,
    pub throttled: u64,
    pub contended: u64,
    pub iterations: u64,
    /// The time for which the device had work.
    pub busy_s: f64,
    /// How much of the result's work an iteration did, if not all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timed_share: Option<f64>,
    pub sensors: Sensors,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Fault {
    pub window: u64,
    pub start_s: f64,
    pub end_s: f64,
    pub reason: String,
}

impl Span {
    /// For all of the result's work.
    pub fn iteration_s(&self) -> f64 {
        self.busy_s / (self.iterations as f64 * self.timed_share.unwrap_or(1.0))
    }

    fn join(&mut self, later: &Self) {
        let add = |own: &mut u64, more: u64| *own = own.saturating_add(more);
        add(&mut self.windows, later.windows);
        add(&mut self.wrong, later.wrong);
        add(&mut self.throttled, later.throttled);
        add(&mut self.contended, later.contended);
        add(&mut self.iterations, later.iterations);
        self.end_s = later.end_s;
        self.busy_s += later.busy_s;
        self.sensors.merge(&later.sensors);
    }

    /// Some spans as one.
    pub fn joined(spans: &[Self]) -> Self {
        let mut whole = spans.first().cloned().unwrap_or_default();
        spans.iter().skip(1).for_each(|span| whole.join(span));
        whole
    }
}

impl Soak {
    /// Takes in the next window, with the reason for which it was wrong, if it was.
    pub fn add(&mut self, window: Span, quickest_s: f64, wrong: Option<String>) {
        if self.spans.is_empty() {
            self.burst_s = quickest_s;
        }
        if self.spans.is_empty() || window.iteration_s() > self.worst.iteration_s() {
            self.worst = window.clone();
        }
        self.first_s.extend((self.first_s.len() < FIRST_WINDOWS).then(|| window.iteration_s()));
        if let Some(reason) = wrong.filter(|_| self.faults.len() < MOST_FAULTS) {
            let Span { number, start_s, end_s, .. } = window;
            self.faults.push(Fault { window: number, start_s, end_s, reason });
        }
        match &mut self.spans[..] {
            [first, .., last] if last.windows < first.windows => last.join(&window),
            _ => self.spans.push(window),
        }
        if self.spans.len() > MOST_SPANS {
            self.spans = self.spans.chunks(2).map(Span::joined).collect();
        }
    }

    /// The last third, which the sustained rate comes from.
    pub fn settled(&self) -> &[Span] {
        &self.spans[self.spans.len() - self.spans.len().div_ceil(3)..]
    }

    pub fn settled_s(&self) -> Vec<f64> {
        self.settled().iter().map(Span::iteration_s).collect()
    }

    /// How far the sustained rate lies below that of the first windows, as a share of it. `None` until
    /// there are two windows.
    pub fn drop(&self) -> Option<f64> {
        let first_s = self.first_s.get(..(self.spans.len() / 3).max(1)).unwrap_or(&self.first_s);
        (self.spans.len() > 1).then(|| 1.0 - stats::median(first_s) / stats::median(&self.settled_s()))
    }
}
