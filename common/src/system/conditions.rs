//! What the CPUs did while an instance ran.

use crate::results::record::Conditions;
use crate::system::os;
use std::time::{Duration, Instant};

/// The steps in which the system counts a CPU's time.
const TICK_S: f64 = if cfg!(windows) { 1.0 / 64.0 } else { 0.01 };
/// Other work on this much of one CPU is a real share: a split kernel waits for its slowest worker.
const CONTENDED_CPUS: f64 = 0.2;
/// How long a runtime's workers get to stop spinning.
const LONGEST_SPIN: Duration = Duration::from_millis(10);

struct Reading {
    at: Instant,
    own_s: f64,
    idle_s: f64,
    stolen_s: f64,
    waiting_s: f64,
}

/// Adds up the spans between `resume` and `pause`.
pub struct Meter {
    cpus: Vec<usize>,
    workers: Vec<i32>,
    since: Option<Reading>,
    total: Conditions,
}

impl Meter {
    /// `workers` are the threads of a CPU's runtime, where they are known.
    pub fn new(workers: Vec<i32>) -> Self {
        Self { cpus: os::allowed_cpus(), workers, since: None, total: Conditions::default() }
    }

    fn read(&self) -> Option<Reading> {
        let own_s = cpu_time::ProcessTime::try_now().ok()?.as_duration().as_secs_f64();
        let waiting_s = self.workers.iter().filter_map(|&worker| os::time_in_queue_s(worker)).sum();
        let (at, [idle_s, stolen_s]) = (Instant::now(), os::idle_and_stolen_s(&self.cpus)?);
        Some(Reading { at, own_s, idle_s, stolen_s, waiting_s })
    }

    pub fn resume(&mut self) {
        self.since = self.read();
    }

    pub fn pause(&mut self) {
        let Some((since, now)) = self.since.take().zip(self.read()) else { return };
        self.total.wall_s += (now.at - since.at).as_secs_f64();
        self.total.cpu_s += now.own_s - since.own_s;
        self.total.idle_s += now.idle_s - since.idle_s;
        self.total.stolen_s += now.stolen_s - since.stolen_s;
        self.total.waiting_s += now.waiting_s - since.waiting_s;
        self.total.spans += 1;
    }

    /// The sum of the spans since the last call.
    pub fn take(&mut self) -> Option<Conditions> {
        let (cpus, total) = (self.cpus.len() as u32, std::mem::take(&mut self.total));
        (total.spans > 0).then(|| Conditions { cpus, load: sysinfo::System::load_average().one, ..total })
    }
}

/// Whether other work, here or on a virtual machine's host, took CPU time that the instance could have used.
pub fn are_contended(conditions: &Conditions, cpus_needed: usize) -> bool {
    let Conditions { wall_s, cpu_s, idle_s, waiting_s, cpus, spans, .. } = *conditions;
    let others_s = f64::from(cpus) * wall_s - idle_s - cpu_s;
    // Spare CPUs are no help to a worker that waits for its own.
    let has_waited = waiting_s > CONTENDED_CPUS * wall_s * (cpus_needed as f64).sqrt();
    let spare_cpus = if has_waited { 0.0 } else { (cpus as usize).saturating_sub(cpus_needed) as f64 };
    // Each CPU's count is rounded to a tick at both ends of each span.
    let rounding_s = 1.5 * TICK_S * (f64::from(cpus) * f64::from(spans)).sqrt();
    others_s > (spare_cpus + CONTENDED_CPUS) * wall_s + rounding_s
}

/// Waits for every other thread of the process to sleep, and says whether they did. Where the system does not tell,
/// they get the longest time.
pub fn wait_until_idle() -> bool {
    let start = Instant::now();
    while os::running_threads().is_none_or(|running| running > 1) {
        if start.elapsed() > LONGEST_SPIN {
            return os::running_threads().is_none();
        }
        std::thread::sleep(Duration::from_micros(100));
    }
    true
}
