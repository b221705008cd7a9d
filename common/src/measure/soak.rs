//! A benchmark's side of `clmark soak`: windows of full load, in which every launch's output counts.

use crate::check::array::Access;
use crate::check::verify::Verdict;
use crate::cl::{Auditor, Output};
use crate::kernel::config::Config;
use crate::kernel::target::Target;
use crate::measure::checker;
use crate::measure::harness::Measurement;
use crate::measure::job::Job;
use crate::measure::observer::Observer;
use crate::measure::protocol::Window;
use crate::measure::timing::{Sample, Timings};
use crate::measure::workload::{Dataflow, Workload};
use crate::results::check::Kind;
use anyhow::Result;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;
use std::time::Instant;

/// A batch this long leaves the device idle for well under 1% of the time.
const BATCH_S: f64 = 0.1;
const MOST_IN_BATCH: u64 = 4096;
const DIFFERS: &str = "the output of a launch was not the same as that of the first";

type Checker<'a> = checker::Checker<Box<dyn Workload + 'a>>;

/// What every launch is held to.
enum Standard {
    Outputs(Auditor),
    Digest(u64),
    /// The workload's own check, after each window.
    Lasting,
    /// The same, after each launch.
    Checked,
}

/// An instance whose first launch has been checked on the host.
struct Prepared {
    verdict: Verdict,
    standard: Standard,
    /// It doubles from 1, so that the first samples show the burst.
    batch: u64,
}

struct Load<'a> {
    checker: Checker<'a>,
    /// The serial numbers of its buffers.
    buffers: Range<u64>,
    prepared: BTreeMap<usize, Prepared>,
    /// The instance that the buffers are set up for.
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

fn once(checker: &mut Checker, observer: &Observer) -> Result<Sample> {
    checker.sample(|checker| observer.during(|| Sample::take(1, |timeline| checker.enqueue(timeline))))
}

/// The buffers that the kernels write, if the device can judge them all by itself.
fn outputs_on_device(checker: &mut Checker) -> Option<Vec<Output>> {
    let mut outputs = Vec::new();
    for copy in 0..checker.workload.copies() {
        let arrays = checker.arrays_of(copy);
        let buffers = arrays.iter().map(|array| Some((array.access, array.on_device()?.1)));
        let buffers = buffers.collect::<Option<Vec<_>>>()?.into_iter();
        let written = buffers.filter(|(access, _)| !matches!(access, Access::Input | Access::Scratch));
        for (index, (access, buffer)) in written.enumerate() {
            if copy == 0 {
                outputs.push(Output { copies: Vec::new(), is_in_place: access == Access::InPlace });
            }
            outputs[index].copies.push(buffer.clone());
        }
    }
    Some(outputs).filter(|outputs| !outputs.is_empty())
}

impl Prepared {
    fn new(checker: &mut Checker, target: &Target, timings: &mut Timings) -> Result<Self> {
        checker.probe()?;
        checker.reset()?;
        let mut standard = match checker.workload.dataflow() {
            Dataflow::Running(_) => Standard::Lasting,
            Dataflow::Varying(_) => Standard::Checked,
            _ => match outputs_on_device(checker) {
                Some(outputs) => Standard::Outputs(Auditor::new(&target.context, outputs)?),
                None => Standard::Digest(0),
            },
        };
        timings.push(once(checker, &Observer::new(None))?);
        match &mut standard {
            Standard::Outputs(auditor) => auditor.learn()?,
            Standard::Digest(digest) => *digest = checker.digest(0)?,
            _ => {}
        }
        let compared = checker.compare(0)?;
        let mut verdict = checker.complete(compared);
        verdict.credit(Kind::Guards);
        Ok(Self { verdict, standard, batch: 1 })
    }

    /// Overrules the verdict if something was wrong.
    fn sample(
        &mut self,
        checker: &mut Checker,
        observer: &Observer,
        verdict: &mut Verdict,
    ) -> Result<Sample> {
        let sample = match &mut self.standard {
            Standard::Outputs(auditor) => observer.during(|| {
                Sample::take(self.batch, |timeline| {
                    auditor.restore(checker.copy())?;
                    checker.enqueue(timeline)?;
                    auditor.compare(checker.copy(), timeline)
                })
            })?,
            Standard::Lasting => {
                observer.during(|| Sample::take(self.batch, |timeline| checker.enqueue(timeline)))?
            }
            Standard::Digest(digest) => {
                let sample = once(checker, observer)?;
                if checker.digest(checker.copy())? != *digest {
                    verdict.overrule(DIFFERS);
                }
                sample
            }
            Standard::Checked => {
                let sample = once(checker, observer)?;
                compare_and_reset(checker, verdict)?;
                sample
            }
        };
        self.batch = ((BATCH_S * self.batch as f64 / sample.wall_s) as u64)
            .clamp(1, MOST_IN_BATCH.min(2 * self.batch));
        Ok(sample)
    }
}

fn compare_and_reset(checker: &mut Checker, verdict: &mut Verdict) -> Result<()> {
    if let Verdict::Fail(_, reason) = checker.compare(checker.copy())? {
        verdict.overrule(&reason);
    }
    checker.reset()
}

impl Load<'_> {
    fn run(
        &mut self,
        target: &Target,
        observer: &mut Observer,
        instance: usize,
        seconds: f64,
    ) -> Result<Measurement> {
        let (checker, mut timings, start) = (&mut self.checker, Timings::default(), Instant::now());
        checker.select(instance);
        let is_set_up = self.selected.replace(instance) == Some(instance);
        let mut verdict = match self.prepared.entry(instance) {
            Entry::Vacant(place) => {
                self.selected = None;
                place.insert(Prepared::new(checker, target, &mut timings)?).verdict.clone()
            }
            Entry::Occupied(found) => {
                let prepared = found.into_mut();
                let mut verdict = prepared.verdict.clone();
                if !is_set_up {
                    checker.reset()?;
                }
                observer.meter.resume();
                while timings.iterations() == 0 || start.elapsed().as_secs_f64() < seconds {
                    timings.push(prepared.sample(checker, observer, &mut verdict)?);
                }
                observer.meter.pause();
                match &prepared.standard {
                    Standard::Outputs(auditor) if auditor.has_missed()? => verdict.overrule(DIFFERS),
                    Standard::Lasting => compare_and_reset(checker, &mut verdict)?,
                    _ => {}
                }
                verdict
            }
        };
        checker.workload.unmap()?;
        let violation = target.context.violation_among(self.buffers.clone())?;
        checker.workload.remap()?;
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

    fn measure(&mut self, index: usize, job: &Job<'a>, instance: usize, seconds: f64) -> Result<Measurement> {
        let load = match self.open.entry(index) {
            Entry::Occupied(found) => found.into_mut(),
            Entry::Vacant(place) => {
                (self.admit)()?;
                let first = self.target.context.next_serial();
                let workload =
                    job.build(self.target, &BTreeMap::new(), self.configs.entry(index).or_default())?;
                let buffers = first..self.target.context.next_serial();
                place.insert(Load {
                    checker: Checker::new(workload),
                    buffers,
                    prepared: BTreeMap::new(),
                    selected: None,
                })
            }
        };
        load.run(self.target, &mut self.observer, instance, seconds)
    }

    /// `index` tells the job from the others.
    pub fn window(&mut self, index: usize, job: &Job<'a>, instance: usize, seconds: f64) -> Window {
        let outcome = self.measure(index, job, instance, seconds);
        let config = self.configs.get(&index).cloned().unwrap_or_default();
        let timed_share = config.timed_share.filter(|&share| share < 1.0);
        let mut record = job.instances[instance].record(self.target.device, config, &outcome);
        self.observer.take().add_to(&mut record, true);
        let timings = outcome.map(|measured| measured.timings).unwrap_or_default();
        Window {
            record,
            iterations: timings.iterations() * job.instances[instance].repeats,
            busy_s: timings.total_s(),
            timed_share,
        }
    }
}
