//! The loop over a benchmark's instances: prepare, measure, record.

use crate::base::error;
use crate::check::verify::Verdict;
use crate::kernel::config::Config;
use crate::kernel::target::Target;
use crate::measure::harness::{Count, Measurement, Schedule};
use crate::measure::instance::Instance;
use crate::measure::observer::Observations;
use crate::measure::report::Report;
use crate::measure::sampler::{self, Sampler};
use crate::measure::timing::WallClock;
use crate::measure::workload::Workload;
use crate::output::progress;
use crate::results::ceiling::{self, Ceiling};
use crate::results::check::Kind;
use crate::results::role::Group;
use anyhow::{Result, bail};
use indicatif::ProgressBar;
use std::collections::BTreeMap;

type Prepare<'a> = dyn Fn(&'a Target, &mut Config) -> Result<Box<dyn Workload + 'a>> + 'a;

/// One instance, or several that are measured together, with the way to build their workload.
pub struct Job<'a> {
    pub instances: Vec<Instance>,
    schedule: Schedule,
    prepare: Box<Prepare<'a>>,
}

impl<'a> Job<'a> {
    pub fn new(
        instances: Vec<Instance>,
        schedule: Schedule,
        prepare: impl Fn(&'a Target, &mut Config) -> Result<Box<dyn Workload + 'a>> + 'a,
    ) -> Self {
        Self { instances, schedule, prepare: Box::new(prepare) }
    }

    pub(crate) fn build(
        &self,
        target: &'a Target,
        knobs: &BTreeMap<String, usize>,
        config: &mut Config,
    ) -> Result<Box<dyn Workload + 'a>> {
        target.fitting_groups(|| {
            *config = target.config();
            config.prefer(knobs);
            let first_buffer = target.context.next_serial();
            let workload = (self.prepare)(target, config)?;
            config.timed_share = Some(workload.timed_share());
            let is_granted = target.context.has_huge_pages(first_buffer..u64::MAX);
            is_granted.into_iter().for_each(|is_granted| config.note("huge_pages", is_granted));
            Ok(workload)
        })
    }

    /// The seconds of the first instance with these knobs. Nothing is printed or recorded.
    pub(crate) fn time_with(
        &self,
        target: &'a Target,
        knobs: &BTreeMap<String, usize>,
        checks: bool,
    ) -> Result<f64> {
        let mut workload = self.build(target, knobs, &mut target.config())?;
        if !checks {
            return sampler::time_again(&mut *workload, &WallClock);
        }
        let Measurement { timings, verdict } = sampler::measure(&mut *workload, Count::Samples(3))?;
        workload.unmap()?;
        match (target.context.violation()?, verdict) {
            (None, Verdict::Pass(_)) => Ok(timings.median_s()),
            (Some(reason), _) | (_, Verdict::Fail(_, reason) | Verdict::Unverified(reason)) => {
                bail!("its result is wrong: {reason}")
            }
        }
    }

    /// The first instance, by its own schedule and for so many seconds more. Nothing is printed or recorded.
    pub(crate) fn measure_for(&self, target: &'a Target, seconds: f64) -> Result<Measurement> {
        let mut workload = self.build(target, &BTreeMap::new(), &mut target.config())?;
        let mut sampler = Sampler::start(&mut *workload, self.schedule, self.instances.len(), &WallClock)?;
        sampler.run(&ProgressBar::hidden())?;
        sampler.prolong(seconds, false)?;
        Ok(sampler.finish()?.0.remove(0))
    }

    /// Measures the job by its own schedule.
    pub(crate) fn run(&self, target: &'a Target, report: &Report) -> Result<()> {
        let title = match &self.instances[..] {
            [instance] => instance.title(),
            instances => instances[0].variant.to_owned(),
        };
        self.run_with(target, report, |sampler| sampler.run(&progress::bar(&title, 100)))
    }

    /// Lets `drive` take the samples. An instance that cannot run is recorded, and is no error here.
    pub(crate) fn run_with(
        &self,
        target: &'a Target,
        report: &Report,
        drive: impl FnOnce(&mut Sampler) -> Result<()>,
    ) -> Result<()> {
        report.announce(&self.instances, target.device);
        let (mut config, mut concluded) = (target.config(), Ok(()));
        let outcome = self.build(target, &BTreeMap::new(), &mut config).and_then(|mut workload| {
            let mut sampler =
                Sampler::start(&mut *workload, self.schedule, self.instances.len(), &WallClock)?;
            sampler.observe(target);
            drive(&mut sampler)?;
            let mut measured = sampler.finish()?;
            workload.unmap()?;
            let violation = target.context.violation()?;
            for (instance, Measurement { verdict, .. }) in self.instances.iter().zip(&mut measured.0) {
                violation.iter().for_each(|reason| verdict.overrule(reason));
                if !instance.role.is_in(Group::Host) {
                    verdict.credit(Kind::Guards);
                }
            }
            self.withhold_impossible_rates(target, report, workload.timed_share(), &mut measured.0);
            concluded = workload.conclude(&measured.0, &mut config);
            Ok(measured)
        });
        self.record(target, report, &config, &outcome);
        report.announce(&[], target.device);
        concluded
    }

    fn withhold_impossible_rates(
        &self,
        target: &Target,
        report: &Report,
        timed_share: f64,
        measurements: &mut [Measurement],
    ) {
        let file = report.copy();
        let own = file.results.iter().filter(|record| record.device == target.device.record);
        let ceilings: Vec<_> = own.filter_map(Ceiling::of).collect();
        for (instance, Measurement { timings, verdict }) in self.instances.iter().zip(measurements) {
            let flops_per_s = timed_share * instance.work.flops as f64 / timings.median_s();
            if let Some(reason) = ceiling::objection(&ceilings, &instance.role.ceilings, flops_per_s) {
                verdict.doubt(reason);
            } else if ceiling::is_known(&ceilings, &instance.role.ceilings) {
                verdict.credit(Kind::Ceiling);
            }
        }
    }

    fn record(
        &self,
        target: &Target,
        report: &Report,
        config: &Config,
        outcome: &Result<(Vec<Measurement>, Observations)>,
    ) {
        for (index, instance) in self.instances.iter().enumerate() {
            let own = outcome.as_ref().map(|measured| measured.0[index].clone()).map_err(error::duplicate);
            let mut record = instance.record(target.device, config.clone(), &own);
            outcome
                .iter()
                .for_each(|(_, observations)| observations.add_to(&mut record, self.instances.len() == 1));
            report.push(record);
        }
    }
}
