//! Warm-up, batches, turns and checks, on a clock that the workload moves.

use anyhow::Result;
use common::check::array::{Access, Array};
use common::check::verify::{Comparison, Verdict, Worst};
use common::cl::Timeline;
use common::measure::harness::{Count, Measurement, Schedule};
use common::measure::protocol::Turn;
use common::measure::sampler::{Sampler, time_again};
use common::measure::timing::Clock;
use common::measure::workload::{Dataflow, Probe, Shortcuts, Workload};
use indicatif::ProgressBar;
use std::cell::Cell;

#[derive(Default)]
struct Fake {
    now_s: Cell<f64>,
}

impl Clock for Fake {
    fn now_s(&self) -> f64 {
        self.now_s.get()
    }
}

/// Instance i takes i + 1 times `cost_s`. All that must stay out of the timing takes a whole second.
struct Scripted<'a> {
    clock: &'a Fake,
    cost_s: f64,
    instance: usize,
    /// The instance of each iteration since the last reset.
    calls: Vec<usize>,
    resets: usize,
    /// How many iterations had followed a reset at each check.
    checks: Vec<usize>,
    wrong_after: Option<usize>,
    /// The output, where there is a wrong one.
    output: [u8; 1],
    /// Only every so-manyth iteration writes it.
    works_every: usize,
    /// Until then, most calls take twice as long.
    disturbed_until_s: f64,
}

impl Scripted<'_> {
    fn spend(&self, seconds: f64) {
        self.clock.now_s.set(self.clock.now_s() + seconds);
    }
}

impl Workload for Scripted<'_> {
    fn dataflow(&mut self) -> Dataflow<'_> {
        match self.wrong_after {
            Some(_) => Dataflow::Repeating(vec![Array::host("x", Access::Output, &mut self.output)]),
            None => Dataflow::Running(Vec::new()),
        }
    }

    fn probe(&mut self) -> Result<Probe> {
        Ok(Probe::Exempt("it has no input"))
    }

    fn shortcuts(&mut self) -> Shortcuts<'_> {
        Shortcuts::Exempt("it has no kernel")
    }

    fn load(&mut self) -> Result<()> {
        self.spend(1.0);
        self.resets += 1;
        self.calls.clear();
        Ok(())
    }

    fn select(&mut self, instance: usize) {
        self.instance = instance;
    }

    fn enqueue(&mut self, _: &mut Timeline) -> Result<()> {
        let compiles = self.resets == 1 && self.calls.is_empty();
        let is_disturbed = self.clock.now_s() < self.disturbed_until_s && !self.calls.len().is_multiple_of(3);
        let cost_s = self.cost_s * if is_disturbed { 2.0 } else { 1.0 };
        self.spend(if compiles { 2.0 } else { cost_s * (self.instance + 1) as f64 });
        self.calls.push(self.instance);
        if (self.calls.len() - 1).is_multiple_of(self.works_every) {
            self.output[0] = u8::from(Some(self.calls.len()) == self.wrong_after);
        }
        Ok(())
    }

    fn compare(&mut self) -> Result<Verdict> {
        self.spend(1.0);
        self.checks.push(self.calls.len());
        let found = if self.output[0] != 0 { 2.0 } else { 1.0 };
        Ok(Worst::from_iter([Comparison::relative("x", 0, found, 1.0, 0.0)]).verdict(1.0, found))
    }
}

fn scripted(clock: &Fake, cost_s: f64) -> Scripted<'_> {
    Scripted {
        clock,
        cost_s,
        instance: 0,
        calls: Vec::new(),
        resets: 0,
        checks: Vec::new(),
        wrong_after: None,
        output: [0],
        works_every: 1,
        disturbed_until_s: 0.0,
    }
}

fn run(workload: &mut Scripted, schedule: Schedule, instances: usize) -> Vec<Measurement> {
    let clock = workload.clock;
    let mut sampler = Sampler::start(workload, schedule, instances, clock).unwrap();
    sampler.run(&ProgressBar::hidden()).unwrap();
    sampler.finish().unwrap().0
}

fn all_take(measurement: &Measurement, count: usize, seconds: f64) -> bool {
    let samples = measurement.timings.wall_s();
    samples.len() == count && samples.iter().all(|sample| (sample / seconds - 1.0).abs() < 1e-6)
}

/// A power of two, so that sums are exact. Twenty make a batch.
const QUARTER_MS: f64 = 1.0 / 4096.0;

#[test]
fn short_iterations_are_batched_and_nothing_else_is_timed() {
    let clock = Fake::default();
    let mut workload = scripted(&clock, QUARTER_MS);
    let measured = run(&mut workload, Schedule::Batches(Count::Samples(7)), 1);
    assert!(all_take(&measured[0], 7, QUARTER_MS));
    assert_eq!(workload.checks, [7 * 20]);
    // Two resets, the compilation, the check and the samples leave the warm-up.
    assert!((0.03..0.036).contains(&(clock.now_s() - 5.0 - 140.0 * QUARTER_MS)));
}

#[test]
fn a_tuners_finalist_is_warmed_and_batched_too() {
    let clock = Fake::default();
    let mut workload = scripted(&clock, QUARTER_MS);
    assert_eq!(time_again(&mut workload, &clock).unwrap(), QUARTER_MS);
    assert_eq!(workload.calls.len(), 3 * 20);
    assert!(clock.now_s() - 4.0 - 60.0 * QUARTER_MS >= 0.03);
}

#[test]
fn a_count_of_iterations_is_met_exactly() {
    for total in [1, 4, 23, 1003] {
        let clock = Fake::default();
        let mut workload = scripted(&clock, QUARTER_MS);
        let samples = run(&mut workload, Schedule::Batches(Count::Iterations(total)), 1)[0].timings.wall_s();
        assert!(workload.checks == [total as usize] && samples.len() as u64 >= total.min(5));
    }
}

#[test]
fn a_steady_case_stops_early_and_a_slow_one_at_its_limit() {
    for (cost_s, samples) in [(1.0 / 64.0, 16), (0.5, 5), (4.0, 3)] {
        let clock = Fake::default();
        assert!(all_take(
            &run(&mut scripted(&clock, cost_s), Schedule::Batches(Count::UntilStable), 1)[0],
            samples,
            cost_s
        ));
    }
}

#[test]
fn calls_follow_their_order_and_lose_their_first_pass() {
    for (interleaved, order) in [(true, [0, 1, 0, 1, 0, 1]), (false, [0, 0, 0, 1, 1, 1])] {
        let clock = Fake::default();
        let mut workload = scripted(&clock, QUARTER_MS);
        let measured = run(&mut workload, Schedule::Calls { passes: 3, interleaved }, 2);
        assert!(all_take(&measured[0], 2, QUARTER_MS) && all_take(&measured[1], 2, 2.0 * QUARTER_MS));
        assert!(workload.calls == order && clock.now_s() > 6.03);
    }
}

#[test]
fn a_wrong_sample_fails_although_later_ones_overwrite_it() {
    for (wrong_after, passes, checks) in [(9, false, vec![1, 9]), (99, true, vec![1])] {
        let clock = Fake::default();
        let mut workload = Scripted { wrong_after: Some(wrong_after), ..scripted(&clock, 0.01) };
        assert_eq!(run(&mut workload, Schedule::Batches(Count::Samples(20)), 1)[0].verdict.passed(), passes);
        assert_eq!(workload.checks, checks);
    }
}

#[test]
fn one_iteration_cannot_do_the_work_of_its_batch() {
    for (works_every, passes) in [(1, true), (2, false), (4, false), (20, false)] {
        let clock = Fake::default();
        let mut workload = Scripted { wrong_after: Some(0), works_every, ..scripted(&clock, QUARTER_MS) };
        assert_eq!(run(&mut workload, Schedule::Batches(Count::Samples(7)), 1)[0].verdict.passed(), passes);
    }
}

#[test]
fn turns_give_a_sample_each_and_never_outrun_a_count_of_iterations() {
    let clock = Fake::default();
    let mut workload = scripted(&clock, QUARTER_MS);
    let mut sampler =
        Sampler::start(&mut workload, Schedule::Batches(Count::Iterations(10)), 1, &clock).unwrap();
    assert_eq!(sampler.warm_up().unwrap(), QUARTER_MS);
    for iterations in [3, 3, 3, 20] {
        sampler.take_turn(&Turn { instances: 0..1, iterations, lead_in: true }).unwrap();
    }
    assert!(all_take(&sampler.finish().unwrap().0[0], 4, QUARTER_MS));
    assert_eq!(workload.checks, [8, 4, 10]);
}

#[test]
fn a_disturbed_headline_is_measured_again_and_a_quiet_one_is_not() {
    for (disturbed_until_s, tries) in [(0.0, 1.0), (5.1, 2.0)] {
        let clock = Fake::default();
        let mut workload = Scripted { disturbed_until_s, ..scripted(&clock, 1.0 / 128.0) };
        let mut sampler =
            Sampler::start(&mut workload, Schedule::Batches(Count::Samples(3)), 1, &clock).unwrap();
        sampler.run(&ProgressBar::hidden()).unwrap();
        let start_s = clock.now_s();
        sampler.prolong(1.0, false).unwrap();
        assert_eq!(((clock.now_s() - start_s).round(), sampler.median_s()), (tries, 1.0 / 128.0));
    }
}
