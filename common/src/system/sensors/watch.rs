//! A thread that reads a device's sensors while samples are timed. Nothing ever waits for it.

use crate::results::sensors::Limits;
use crate::system::os;
use crate::system::sensors::probe::{Probe, Source, Value};
use crate::system::sensors::tally::{Moment, Tally};
use crate::system::sensors::{cpu, gpu_files, nvml};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

const GPU_INTERVAL: Duration = Duration::from_millis(20);
const CPU_INTERVAL: Duration = Duration::from_millis(50);
const OCCASIONAL_INTERVAL: Duration = Duration::from_millis(500);
/// On a CPU the thread takes its time from the workers, so it rests for this many times as long as it works.
const CPU_REST: u32 = 500;
/// A sensor that takes longer may tell of a time after the sample.
const SLOW: Duration = Duration::from_millis(50);
/// A sensor is left out once it has been slow so many times in a row.
const MOST_STRIKES: u32 = 2;
/// A short sample may end before the thread is awake, and no clock changes as quickly as this.
const GRACE: Duration = Duration::from_millis(1);

pub enum Subject {
    /// The CPUs that the workers may run on, and whether each of them has one.
    Cpus(Vec<usize>, bool),
    /// By its address, as in `0000:01:00.0`.
    Pci { address: String, is_nvidia: bool },
}

struct State {
    start: Instant,
    /// When the latest sample began, and when it ended, if it has.
    sample: Option<(Instant, Option<Instant>)>,
    timed: Duration,
    due: Instant,
    /// Counts the results, so that a late reading of one is not taken for the next's.
    result: u64,
    tally: Tally,
    /// The errors that are old news.
    known_errors: Option<[u64; 2]>,
    limits: Limits,
}

pub struct Watch {
    state: Arc<Mutex<State>>,
    thread: Option<Thread>,
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

impl State {
    /// `None` between samples.
    fn moment(&self, now: Instant) -> Option<Moment> {
        let unfinished = match self.sample? {
            (began, None) => now - began,
            (_, Some(ended)) => (now - ended < GRACE).then_some(Duration::ZERO)?,
        };
        Some(Moment {
            at_s: (now - self.start).as_secs_f64(),
            timed_s: (self.timed + unfinished).as_secs_f64(),
        })
    }
}

struct Reader {
    /// Each with its strikes.
    probes: Vec<(Probe, u32)>,
    is_on_cpu: bool,
    /// When the occasional sensors were last read, and for which result.
    occasion: Option<(Instant, u64)>,
}

impl Reader {
    fn read(&mut self, with_occasional: bool) -> Vec<Value> {
        let mut values = Vec::new();
        for (probe, strikes) in
            self.probes.iter_mut().filter(|(probe, _)| with_occasional || !probe.is_occasional)
        {
            let (start, value) = (Instant::now(), (probe.read)());
            *strikes = if start.elapsed() > SLOW { *strikes + 1 } else { 0 };
            values.extend(value.filter(|value| *strikes == 0 && value.is_plausible()));
        }
        self.probes.retain(|&(_, strikes)| strikes < MOST_STRIKES);
        values
    }

    /// Takes a reading if a sample is under way, and says how long to sleep after it.
    fn step(&mut self, state: &Mutex<State>) -> Option<Duration> {
        let (now, clock) = (Instant::now(), cpu_time::ThreadTime::try_now());
        let (moment, result) =
            Some(lock(state)).and_then(|state| Some((state.moment(now)?, state.result)))?;
        let is_occasion =
            self.occasion.is_none_or(|(at, its)| its != result || now - at >= OCCASIONAL_INTERVAL);
        self.occasion = is_occasion.then_some((now, result)).or(self.occasion);
        let values = self.read(is_occasion);
        let work = clock.and_then(|clock| clock.try_elapsed()).unwrap_or_default();
        let rest = if self.is_on_cpu {
            (CPU_REST * work).clamp(CPU_INTERVAL, OCCASIONAL_INTERVAL)
        } else {
            GPU_INTERVAL
        };
        let mut state = lock(state);
        if state.result == result {
            state.tally.add(moment, values);
            state.due = Instant::now() + rest;
        }
        Some(rest)
    }
}

fn serve(subject: Subject, shared: &Weak<Mutex<State>>) -> Option<()> {
    let Source { probes, limits } = match &subject {
        Subject::Cpus(cpus, are_all_busy) => {
            os::confine(0, cpus);
            cpu::source(cpus, *are_all_busy)
        }
        Subject::Pci { address, is_nvidia } => {
            let mut source =
                is_nvidia.then(|| nvml::source(address)).flatten().or_else(|| gpu_files::source(address))?;
            source.limits.link = source.limits.link.map(|card| gpu_files::within_slot(card, address));
            source
        }
    };
    lock(&*shared.upgrade()?).limits = limits;
    let probes = probes.into_iter().map(|probe| (probe, 0)).collect();
    let mut reader = Reader { probes, is_on_cpu: matches!(subject, Subject::Cpus(..)), occasion: None };
    let errors = |value| if let Value::Ecc(counts) = value { Some(counts) } else { None };
    let known_errors = reader.read(true).into_iter().find_map(errors);
    lock(&*shared.upgrade()?).known_errors = known_errors;
    loop {
        match reader.step(&*shared.upgrade()?) {
            Some(rest) => thread::park_timeout(rest),
            None => thread::park(),
        }
    }
}

impl Watch {
    /// With no subject, or with `CLMARK_SENSORS=0`, it reads nothing.
    pub fn start(subject: Option<Subject>) -> Self {
        let state = Arc::new(Mutex::new(State {
            start: Instant::now(),
            sample: None,
            timed: Duration::ZERO,
            due: Instant::now(),
            result: 0,
            tally: Tally::default(),
            known_errors: None,
            limits: Limits::default(),
        }));
        let (shared, is_off) =
            (Arc::downgrade(&state), std::env::var_os("CLMARK_SENSORS").is_some_and(|on| on == "0"));
        let spawn = |subject| {
            thread::Builder::new().name("sensors".into()).spawn(move || serve(subject, &shared)).ok()
        };
        Self {
            state,
            thread: subject.filter(|_| !is_off).and_then(spawn).map(|handle| handle.thread().clone()),
        }
    }

    /// Lets the sensors be read while `sample` runs.
    pub fn during<T>(&self, sample: impl FnOnce() -> T) -> T {
        let (began, mut state) = (Instant::now(), lock(&self.state));
        state.sample = Some((began, None));
        let is_due = began >= state.due;
        if is_due {
            state.due = began + GPU_INTERVAL;
        }
        drop(state);
        self.thread.iter().filter(|_| is_due).for_each(Thread::unpark);
        let outcome = sample();
        let mut state = lock(&self.state);
        state.sample = Some((began, Some(Instant::now())));
        state.timed += began.elapsed();
        outcome
    }

    /// The readings since the last call.
    pub fn take(&self) -> Tally {
        let mut state = lock(&self.state);
        (state.result, state.sample, state.due) = (state.result + 1, None, Instant::now());
        let mut tally = std::mem::take(&mut state.tally);
        tally.count_new_errors(&mut state.known_errors);
        tally
    }

    /// Empty until the thread has found them.
    pub fn limits(&self) -> Limits {
        lock(&self.state).limits.clone()
    }
}
