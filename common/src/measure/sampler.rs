//! The one place where a sample is taken.

use crate::check::verify::Verdict;
use crate::cl::Timeline;
use crate::kernel::target::Target;
use crate::measure::checker::Checker;
use crate::measure::harness::{Count, Measurement, Schedule};
use crate::measure::observer::{Observations, Observer};
use crate::measure::protocol::Turn;
use crate::measure::timing::{Clock, Reading, Sample, Timings, WallClock};
use crate::measure::workload::Workload;
use crate::results::stats::{self, batch_size};
use anyhow::Result;
use indicatif::ProgressBar;
use std::ops::Range;

/// Long enough for a GPU to leave its idle clock.
const WARM_UP_S: f64 = 0.03;
/// A first pass that takes this long needs neither batches nor more warming.
const SLOW_PASS_S: f64 = 3.0;
const LEAST_SAMPLES: u64 = 5;
/// After batches, so many iterations are judged one by one.
const LONE_ITERATIONS: usize = 8;
const MOST_TRIES: usize = 3;
/// Samples whose median lies this far above their quickest tenth were disturbed.
const DISTURBED: f64 = 1.08;
/// To keep a device busy, calls in a row follow those that are timed alone, for so many times as long.
const UNBROKEN_FACTOR: f64 = 10.0;

pub struct Sampler<'a> {
    checker: Checker<&'a mut dyn Workload>,
    schedule: Schedule,
    clock: &'a dyn Clock,
    /// One for each instance.
    timings: Vec<Timings>,
    /// The quickest that one iteration of every instance has been.
    pass_s: f64,
    /// The time in launches that came after any compilation.
    warmed_s: f64,
    observer: Observer<'a>,
    /// Those of the samples that were kept, if others were taken after them.
    observations: Option<Observations>,
    /// The first and the latest.
    readings: Option<(Reading, Reading)>,
}

impl<'a> Sampler<'a> {
    fn new(
        workload: &'a mut dyn Workload,
        schedule: Schedule,
        instances: usize,
        clock: &'a dyn Clock,
    ) -> Self {
        Self {
            checker: Checker::new(workload),
            schedule,
            clock,
            timings: vec![Timings::default(); instances],
            pass_s: f64::INFINITY,
            warmed_s: 0.0,
            observer: Observer::new(None),
            observations: None,
            readings: None,
        }
    }

    /// Probes every instance, and runs it once on poisoned outputs.
    pub fn start(
        workload: &'a mut dyn Workload,
        schedule: Schedule,
        instances: usize,
        clock: &'a dyn Clock,
    ) -> Result<Self> {
        let mut sampler = Self::new(workload, schedule, instances, clock);
        let mut is_compiled = true;
        for instance in 0..instances {
            sampler.checker.select(instance);
            is_compiled &= sampler.checker.probe()?;
        }
        sampler.checker.reset()?;
        let first_s = sampler.rehearse(1)?;
        // A short launch is warmed afresh, since the device rests while its output is checked.
        sampler.warmed_s = if is_compiled && first_s > WARM_UP_S { first_s } else { 0.0 };
        sampler.audit()?;
        Ok(sampler)
    }

    /// Has the target's sensors read during the samples.
    pub(crate) fn observe(&mut self, target: &'a Target) {
        self.observer = Observer::new(Some(target));
    }

    fn batch(&self) -> u64 {
        if self.checker.runs_singly() { 1 } else { batch_size(self.pass_s) }
    }

    fn instances(&self) -> Range<usize> {
        0..self.timings.len()
    }

    /// How many iterations may follow a reset, where each builds on the last.
    fn longest_run(&self) -> Option<u64> {
        match self.schedule {
            Schedule::Batches(Count::Iterations(total)) => {
                self.checker.workload.most_iterations().max(Some(total))
            }
            _ => None,
        }
    }

    /// Only a sample that `counts` has its outputs perturbed, and the sensors read.
    fn time(&mut self, instance: usize, iterations: u64, counts: bool) -> Result<Sample> {
        let (clock, observer) = (self.clock, &self.observer);
        let take = |checker: &mut Checker<_>| {
            Sample::take_on(clock, iterations, |timeline| checker.enqueue(timeline))
        };
        self.checker.select(instance);
        let (sample, reading) = if counts {
            self.checker.sample(|checker| observer.during(|| take(checker)))
        } else {
            self.checker.restore().and_then(|()| take(&mut self.checker))
        }?;
        if let Some(latest) = reading {
            self.readings.get_or_insert((latest, latest)).1 = latest;
        }
        Ok(sample)
    }

    /// Times iterations whose output counts.
    fn take(&mut self, instance: usize, iterations: u64) -> Result<Sample> {
        self.time(instance, iterations, true)
    }

    /// Takes a sample of every instance without keeping it, and returns their time together.
    fn rehearse(&mut self, iterations: u64) -> Result<f64> {
        let wall_s = self
            .instances()
            .map(|instance| Ok(self.time(instance, iterations, false)?.wall_s))
            .sum::<Result<f64>>()?;
        self.pass_s = self.pass_s.min(wall_s / iterations as f64);
        Ok(wall_s)
    }

    /// Judges an output that the next sample will overwrite.
    fn audit(&mut self) -> Result<()> {
        if self.checker.starts_afresh() { self.checker.judge().map(drop) } else { Ok(()) }
    }

    /// Returns the time of one iteration of every instance.
    pub fn warm_up(&mut self) -> Result<f64> {
        let (mut batch, mut spent_s) = (1, self.warmed_s);
        while spent_s < WARM_UP_S && self.pass_s < SLOW_PASS_S {
            spent_s += self.rehearse(batch)?;
            if matches!(self.schedule, Schedule::Batches(_)) {
                batch = self.batch();
            }
        }
        self.checker.reset().map(|()| self.pass_s)
    }

    /// Warms up, and takes the samples that the schedule asks for. The bar runs to 100.
    pub fn run(&mut self, bar: &ProgressBar) -> Result<()> {
        self.observer.meter.resume();
        self.warm_up()?;
        match self.schedule {
            Schedule::Batches(plan) => self.run_batches(plan, bar),
            Schedule::Calls { passes, .. } => self.run_calls(passes, bar),
        }?;
        self.observer.meter.pause();
        Ok(())
    }

    /// The first instance's median so far, for all of its work.
    pub fn median_s(&self) -> f64 {
        self.timings[0].median_s() / self.checker.workload.timed_share()
    }

    fn run_again_for(&mut self, seconds: f64, keeps_busy: bool) -> Result<()> {
        let (start_s, bar) = (self.clock.now_s(), ProgressBar::hidden());
        self.observer.meter.resume();
        while self.clock.now_s() - start_s < seconds
            || self.timings[0].wall_s().len() < stats::LEAST_FOR_SPREAD
        {
            match self.schedule {
                Schedule::Batches(plan @ Count::Iterations(_)) => {
                    self.checker.judge()?;
                    self.checker.reset()?;
                    self.run_batches(plan, &bar)
                }
                Schedule::Batches(_) => self.add_sample(self.batch()),
                Schedule::Calls { passes, .. } if keeps_busy => {
                    let before_s = self.clock.now_s();
                    self.run_calls(passes, &bar)?;
                    let unbroken_s = (UNBROKEN_FACTOR * (self.clock.now_s() - before_s)).min(seconds);
                    self.take(0, (unbroken_s / self.pass_s).ceil() as u64).map(drop)
                }
                Schedule::Calls { passes, .. } => self.run_calls(passes, &bar),
            }?;
        }
        self.observer.meter.pause();
        Ok(())
    }

    /// Goes on for so many seconds after `run`. While the samples are disturbed it starts afresh, and the
    /// quickest try is kept. Power needs `keeps_busy`, since a device rests while each lone call is checked. That
    /// suits only a call that gives the same output when it is repeated.
    pub fn prolong(&mut self, seconds: f64, keeps_busy: bool) -> Result<()> {
        let mut tries = Vec::new();
        while tries.len() < MOST_TRIES {
            self.run_again_for(seconds, keeps_busy)?;
            let fresh = vec![Timings::default(); self.timings.len()];
            let (timings, observations) = (std::mem::replace(&mut self.timings, fresh), self.observer.take());
            let samples_s = timings[0].wall_s();
            let is_disturbed = observations.is_contended
                || stats::median(&samples_s) > DISTURBED * stats::quantile(&samples_s, 0.1)
                || stats::drift(&samples_s).is_some();
            tries.push((timings, observations));
            if !is_disturbed {
                break;
            }
        }
        tries.sort_by(|a, b| b.0[0].median_s().total_cmp(&a.0[0].median_s()));
        if let Some((timings, observations)) = tries.pop() {
            (self.timings, self.observations) = (timings, Some(observations));
        }
        Ok(())
    }

    fn add_sample(&mut self, iterations: u64) -> Result<()> {
        let sample = self.take(0, iterations)?;
        self.timings[0].push(sample);
        self.audit()
    }

    fn run_batches(&mut self, plan: Count, bar: &ProgressBar) -> Result<()> {
        let (batch, start_s) = (self.batch(), self.clock.now_s());
        loop {
            let (done, elapsed_s) = (self.checker.iterations(), self.clock.now_s() - start_s);
            let (iterations, share) = match plan {
                Count::Iterations(total) if done == total => return Ok(()),
                Count::Iterations(total) => {
                    (batch.min(total / LEAST_SAMPLES).max(1).min(total - done), done as f64 / total as f64)
                }
                Count::Samples(count) if done / batch == count => return Ok(()),
                Count::Samples(count) => (batch, (done / batch) as f64 / count as f64),
                Count::UntilStable if stats::enough(&self.timings[0].wall_s(), elapsed_s) => return Ok(()),
                Count::UntilStable => (batch, (elapsed_s / 2.0).min(done as f64 / LEAST_SAMPLES as f64)),
            };
            bar.set_position((100.0 * share) as u64);
            self.add_sample(iterations)?;
        }
    }

    /// The pass and the instance of each call, in the schedule's order.
    fn calls(&self, passes: u64, instances: Range<usize>) -> impl Iterator<Item = (u64, usize)> + use<> {
        let interleaved = !matches!(self.schedule, Schedule::Calls { interleaved: false, .. });
        let count = instances.len() as u64;
        (0..passes * count).map(move |call| {
            let (pass, instance) =
                if interleaved { (call / count, call % count) } else { (call % passes, call / passes) };
            (pass, instances.start + instance as usize)
        })
    }

    fn run_calls(&mut self, passes: u64, bar: &ProgressBar) -> Result<()> {
        for (done, (pass, instance)) in (0..).zip(self.calls(passes, self.instances())) {
            bar.set_position(100 * done / (passes * self.timings.len() as u64));
            let sample = self.take(instance, 1)?;
            if pass > 0 {
                self.timings[instance].push(sample);
            } else {
                self.timings[instance].left_out_s = sample.wall_s;
            }
        }
        Ok(())
    }

    /// Adds one sample to each of the turn's instances, and returns their seconds for an iteration.
    pub fn take_turn(&mut self, turn: &Turn) -> Result<Vec<f64>> {
        self.observer.meter.resume();
        let samples = match self.schedule {
            Schedule::Batches(_) if !self.checker.runs_singly() => self.batch_turn(turn),
            _ => self.calls_turn(turn),
        }?;
        self.observer.meter.pause();
        self.timings[turn.instances.clone()]
            .iter_mut()
            .zip(&samples)
            .for_each(|(timings, &sample)| timings.push(sample));
        let share = self.checker.workload.timed_share();
        Ok(samples.iter().map(|sample| sample.wall_s / (sample.iterations as f64 * share)).collect())
    }

    fn batch_turn(&mut self, turn: &Turn) -> Result<Vec<Sample>> {
        let longest = self.longest_run().unwrap_or(u64::MAX);
        let lead_in = u64::from(turn.lead_in && longest > 1);
        let iterations = turn.iterations.clamp(1, longest - lead_in);
        if self.checker.iterations() + lead_in + iterations > longest {
            self.checker.judge()?;
            self.checker.reset()?;
        }
        if lead_in > 0 {
            self.take(0, lead_in)?;
        }
        let sample = self.take(0, iterations)?;
        self.audit().map(|()| vec![sample])
    }

    /// A turn's sample is its median call, as a whole run's time is.
    fn calls_turn(&mut self, turn: &Turn) -> Result<Vec<Sample>> {
        let lead_in = u64::from(turn.lead_in);
        let mut taken = vec![Vec::new(); self.timings.len()];
        for (pass, instance) in self.calls(lead_in + turn.iterations, turn.instances.clone()) {
            let sample = self.take(instance, 1)?;
            taken[instance].extend((pass >= lead_in).then_some(sample));
            self.audit()?;
        }
        let median = |mut calls: Vec<Sample>| {
            calls.sort_by(|a, b| a.wall_s.total_cmp(&b.wall_s));
            calls.get(calls.len() / 2).copied()
        };
        Ok(taken.into_iter().filter_map(median).collect())
    }

    /// The reference's verdict on the selected instance.
    fn judge(&mut self) -> Result<Verdict> {
        if matches!(self.schedule, Schedule::Calls { .. }) {
            return self.checker.compare(0);
        }
        let mut verdict = self.checker.judge_all_copies()?;
        // In a batch, one iteration could do the work of all.
        let is_batched = self.checker.starts_afresh() && self.batch() > 1;
        for _ in (0..LONE_ITERATIONS).filter(|_| is_batched) {
            self.checker.sample(|checker| Timeline::kernel_seconds(|timeline| checker.enqueue(timeline)))?;
            verdict = self.checker.judge()?;
        }
        Ok(verdict)
    }

    /// Checks each instance.
    pub fn finish(mut self) -> Result<(Vec<Measurement>, Observations)> {
        let mut measurements = Vec::new();
        for (instance, mut timings) in std::mem::take(&mut self.timings).into_iter().enumerate() {
            timings.has_false_clock =
                self.readings.is_some_and(|(first, latest)| !latest.keeps_pace_with(first));
            self.checker.select(instance);
            let compared = self.judge()?;
            let mut verdict = self.checker.complete(compared);
            if let Some(device_s) =
                timings.device_s().filter(|device_s| verdict.passed() && !device_s.is_empty())
            {
                self.checker.look_for_shortcuts(stats::quantile(&device_s, 0.25), &mut verdict)?;
            }
            measurements.push(Measurement { timings, verdict });
        }
        Ok((measurements, self.observations.unwrap_or_else(|| self.observer.take())))
    }
}

/// Measures one instance outside a job, with no progress shown and nothing recorded.
pub fn measure(workload: &mut dyn Workload, count: Count) -> Result<Measurement> {
    let mut sampler = Sampler::start(workload, Schedule::Batches(count), 1, &WallClock)?;
    sampler.run(&ProgressBar::hidden())?;
    Ok(sampler.finish()?.0.remove(0))
}

/// The median time of an instance that has been checked already.
pub fn time_again(workload: &mut dyn Workload, clock: &dyn Clock) -> Result<f64> {
    let mut sampler = Sampler::new(workload, Schedule::Batches(Count::UntilStable), 1, clock);
    sampler.checker.reset()?;
    sampler.rehearse(1)?;
    sampler.warm_up()?;
    let batch = sampler.batch();
    // Short iterations that cannot be batched need more samples.
    let count = (3 * batch_size(sampler.pass_s) / batch).min(100);
    let samples = (0..count).map(|_| Ok(sampler.time(0, batch, false)?.wall_s / batch as f64));
    Ok(stats::median(&samples.collect::<Result<Vec<_>>>()?))
}
