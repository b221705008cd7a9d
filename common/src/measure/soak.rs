//! A benchmark's side of `clmark soak`: windows of full load, in which every launch's output counts.

use crate::build::config::Config;
use crate::build::target::Target;
use crate::check::verify::Verdict;
use crate::cl::Auditor;
use crate::measure::harness::{Evidence, Measurement, Workload};
use crate::measure::job::Job;
use crate::measure::observer::Observer;
use crate::measure::protocol::Window;
use crate::measure::timing::{Sample, Timings};
use anyhow::Result;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;
use std::time::Instant;

/// A batch this long leaves the device idle for well under 1% of the time.
const BATCH_S: f64 = 0.1;
const MOST_IN_BATCH: u64 = 4096;
const DIFFERS: &str = "the output of a launch was not the same as that of the first";

/// What every launch is held to.
enum Standard {
    Outputs(Auditor),
    Digest(u64),
    /// The workload's own check, after each window.
    Lasting,
    /// The same, after each launch.
    Checked,
}

/// A case whose first launch has been checked on the host.
struct Prepared {
    verdict: Verdict,
    standard: Standard,
    /// It doubles from 1, so that the first samples show the burst.
    batch: u64,
}

struct Load<'a> {
    workload: Box<dyn Workload + 'a>,
    /// The serial numbers of its buffers.
    buffers: Range<u64>,
    prepared: BTreeMap<usize, Prepared>,
    /// The case that the buffers are set up for.
    selected: Option<usize>,
}

pub struct Loads<'a> {
    target: &'a Target,
    /// Says whether one more job fits beside those that are open.
    admit: &'a dyn Fn() -> Result<()>,
    open: BTreeMap<usize, Load<'a>>,
    configs: BTreeMap<usize, Config>,
    observer: Observer<'a>,
}

fn once(workload: &mut dyn Workload, observer: &Observer) -> Result<Sample> {
    workload.before_sample()?;
    let sample = observer.during(|| Sample::take(1, |timeline| workload.enqueue(timeline)))?;
    workload.after_sample().map(|()| sample)
}

impl Prepared {
    fn new(workload: &mut dyn Workload, target: &Target, timings: &mut Timings) -> Result<Self> {
        let probed = workload.probe()?.map(|worst| worst.verdict(1.0, 0.0));
        workload.reset()?;
        let evidence = workload.evidence();
        let may_digest = matches!(evidence, Evidence::OnHost);
        let mut standard = match evidence {
            Evidence::Outputs(outputs) => Standard::Outputs(Auditor::new(&target.context, outputs)?),
            Evidence::Lasting => Standard::Lasting,
            Evidence::OnHost | Evidence::Varying => Standard::Checked,
        };
        timings.push(once(workload, &Observer::new(None))?);
        match &standard {
            Standard::Outputs(auditor) => auditor.learn()?,
            _ if may_digest => standard = workload.digest()?.map_or(Standard::Checked, Standard::Digest),
            _ => {}
        }
        let mut verdict = workload.check()?;
        if let Some(Verdict::Fail(_, reason)) = probed {
            verdict.overrule(&format!("on the probe's input, {reason}"));
        }
        Ok(Self { verdict, standard, batch: 1 })
    }

    /// Overrules the verdict if something was wrong.
    fn sample(
        &mut self,
        workload: &mut dyn Workload,
        observer: &Observer,
        verdict: &mut Verdict,
    ) -> Result<Sample> {
        let sample = match &mut self.standard {
            Standard::Outputs(auditor) => observer.during(|| {
                Sample::take(self.batch, |timeline| {
                    auditor.restore()?;
                    workload.enqueue(timeline)?;
                    auditor.compare(timeline)
                })
            })?,
            Standard::Lasting => {
                observer.during(|| Sample::take(self.batch, |timeline| workload.enqueue(timeline)))?
            }
            Standard::Digest(digest) => {
                let sample = once(workload, observer)?;
                if workload.digest()? != Some(*digest) {
                    verdict.overrule(DIFFERS);
                }
                sample
            }
            Standard::Checked => {
                let sample = once(workload, observer)?;
                check_and_reset(workload, verdict)?;
                sample
            }
        };
        self.batch = ((BATCH_S * self.batch as f64 / sample.wall_s) as u64)
            .clamp(1, MOST_IN_BATCH.min(2 * self.batch));
        Ok(sample)
    }
}

fn check_and_reset(workload: &mut dyn Workload, verdict: &mut Verdict) -> Result<()> {
    if let Verdict::Fail(_, reason) = workload.check()? {
        verdict.overrule(&reason);
    }
    workload.reset()
}

impl Load<'_> {
    fn run(
        &mut self,
        target: &Target,
        observer: &mut Observer,
        case: usize,
        seconds: f64,
    ) -> Result<Measurement> {
        let (workload, mut timings, start) = (&mut *self.workload, Timings::default(), Instant::now());
        workload.select(case);
        let is_set_up = self.selected.replace(case) == Some(case);
        let mut verdict = match self.prepared.entry(case) {
            Entry::Vacant(place) => {
                self.selected = None;
                place.insert(Prepared::new(workload, target, &mut timings)?).verdict.clone()
            }
            Entry::Occupied(found) => {
                let prepared = found.into_mut();
                let mut verdict = prepared.verdict.clone();
                if !is_set_up {
                    workload.reset()?;
                }
                observer.meter.resume();
                while timings.iterations() == 0 || start.elapsed().as_secs_f64() < seconds {
                    timings.push(prepared.sample(workload, observer, &mut verdict)?);
                }
                observer.meter.pause();
                match &prepared.standard {
                    Standard::Outputs(auditor) if auditor.has_missed()? => verdict.overrule(DIFFERS),
                    Standard::Lasting => check_and_reset(workload, &mut verdict)?,
                    _ => {}
                }
                verdict
            }
        };
        workload.unmap()?;
        let violation = target.context.violation_among(self.buffers.clone())?;
        workload.remap()?;
        violation.iter().for_each(|reason| verdict.overrule(reason));
        Ok(Measurement { timings, verdict })
    }
}

impl<'a> Loads<'a> {
    pub fn new(target: &'a Target, admit: &'a dyn Fn() -> Result<()>) -> Self {
        Self {
            target,
            admit,
            open: BTreeMap::new(),
            configs: BTreeMap::new(),
            observer: Observer::new(Some(target)),
        }
    }

    fn measure(&mut self, index: usize, job: &Job<'a>, case: usize, seconds: f64) -> Result<Measurement> {
        let load = match self.open.entry(index) {
            Entry::Occupied(found) => found.into_mut(),
            Entry::Vacant(place) => {
                (self.admit)()?;
                let first = self.target.context.next_serial();
                let workload =
                    job.build(self.target, &BTreeMap::new(), self.configs.entry(index).or_default())?;
                let buffers = first..self.target.context.next_serial();
                place.insert(Load { workload, buffers, prepared: BTreeMap::new(), selected: None })
            }
        };
        load.run(self.target, &mut self.observer, case, seconds)
    }

    /// `index` tells the job from the others.
    pub fn window(&mut self, index: usize, job: &Job<'a>, case: usize, seconds: f64) -> Window {
        let outcome = self.measure(index, job, case, seconds);
        let config = self.configs.get(&index).cloned().unwrap_or_default();
        let mut record = job.cases[case].record(self.target.device, config, &outcome);
        self.observer.take().add_to(&mut record, true);
        let timings = outcome.map(|measured| measured.timings).unwrap_or_default();
        Window {
            record,
            iterations: timings.iterations() * job.cases[case].repeats,
            busy_s: timings.total_s(),
        }
    }
}
