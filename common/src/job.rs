//! The loop over a benchmark's cases: prepare, measure, record.

use crate::conditions;
use crate::config::Config;
use crate::device::Device;
use crate::exit;
use crate::flag::Flag;
use crate::harness::{Measurement, Schedule, Workload};
use crate::output::progress;
use crate::record::Conditions;
use crate::report::{Case, Report};
use crate::role::Role;
use crate::sampler::Sampler;
use crate::target::Target;
use crate::timing::WallClock;
use anyhow::Result;
use std::collections::HashMap;

type Prepare<'a> = dyn Fn(&'a Target, &mut Config) -> Result<Box<dyn Workload + 'a>> + 'a;

/// One case, or several that are measured together, with the way to build their workload.
pub struct Job<'a> {
    pub cases: Vec<Case>,
    /// By the position of the case.
    roles: HashMap<usize, Role>,
    schedule: Schedule,
    prepare: Box<Prepare<'a>>,
}

impl<'a> Job<'a> {
    pub fn new(
        cases: Vec<Case>,
        schedule: Schedule,
        prepare: impl Fn(&'a Target, &mut Config) -> Result<Box<dyn Workload + 'a>> + 'a,
    ) -> Self {
        Self { cases, roles: HashMap::new(), schedule, prepare: Box::new(prepare) }
    }

    #[must_use]
    pub fn with_role(mut self, case: usize, role: impl Into<Option<Role>>) -> Self {
        self.roles.extend(role.into().map(|role| (case, role)));
        self
    }

    /// Measures the job by its own schedule.
    pub(crate) fn run(&self, target: &'a Target, report: &Report) -> Result<()> {
        let title = match &self.cases[..] {
            [case] => case.title(),
            cases => cases[0].variant.to_owned(),
        };
        self.run_with(target, report, |sampler| sampler.run(&progress::bar(&title, 100)))
    }

    /// Lets `drive` take the samples. A case that cannot run is recorded, and is no error here.
    pub(crate) fn run_with(
        &self,
        target: &'a Target,
        report: &Report,
        drive: impl FnOnce(&mut Sampler) -> Result<()>,
    ) -> Result<()> {
        let (mut config, mut concluded) = (target.config(), Ok(()));
        let prepared = target.fitting_groups(|| {
            config = target.config();
            (self.prepare)(target, &mut config)
        });
        let outcome = prepared.and_then(|mut workload| {
            let mut sampler = Sampler::start(&mut *workload, self.schedule, self.cases.len(), &WallClock)?;
            drive(&mut sampler)?;
            let mut measured = sampler.finish()?;
            if let Some(reason) = target.context.violation()? {
                measured.0.iter_mut().for_each(|measurement| measurement.verdict.overrule(&reason));
            }
            concluded = workload.conclude(&measured.0, &mut config);
            Ok(measured)
        });
        self.record(target.device, report, &config, &outcome);
        concluded
    }

    fn record(
        &self,
        device: &Device,
        report: &Report,
        config: &Config,
        outcome: &Result<(Vec<Measurement>, Option<Conditions>)>,
    ) {
        let conditions = outcome.as_ref().ok().and_then(|measured| measured.1);
        // Any other device needs one CPU to feed it.
        let cpus_needed = if device.is_cpu() { device.compute_units() } else { 1 };
        for (index, case) in self.cases.iter().enumerate() {
            let own = outcome.as_ref().map(|measured| measured.0[index].clone()).map_err(exit::duplicate);
            let mut record = case.record(device, config.clone(), &own);
            (record.role, record.conditions) = (self.roles.get(&index).cloned(), conditions);
            if conditions.is_some_and(|conditions| conditions::are_contended(&conditions, cpus_needed)) {
                record.raise(Flag::Contended);
            }
            report.push(record);
        }
    }
}
