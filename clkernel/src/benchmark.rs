//! Declares a manifest's instances, one for each set of sizes.

use crate::args::Args;
use crate::init;
use crate::kernel::files;
use crate::manifest::spec::Spec;
use crate::sized::SizedManifest;
use anyhow::{Context, Result, bail, ensure};
use common::base::error::BadInput;
use common::device::Device;
use common::kernel::choices::Choices;
use common::kernel::knob::Knob;
use common::kernel::sources::Sources;
use common::kernel::target::Target;
use common::measure::harness::{Count, Schedule};
use common::measure::job::Job;
use common::program::benchmark::Benchmark;
use common::program::cli::CommonArgs;
use common::results::record::Record;
use common::say;
use std::cell::Cell;
use std::path::Path;

pub struct ClKernel {
    args: Args,
    /// Each with the sizes that tell it from the others, as a line of text.
    manifests: Vec<(SizedManifest, String)>,
    device: Cell<u32>,
}

fn check_settings(spec: &Spec, settings: &[(String, usize)]) -> Result<()> {
    for (name, value) in settings {
        let Some(knob) = spec.knobs.iter().find(|knob| knob.name.eq_ignore_ascii_case(name)) else {
            let names: Vec<_> = spec.knobs.iter().map(|knob| knob.name.as_str()).collect();
            bail!("--set knows no {name:?}; choose from the manifest's knobs, [{}]", names.join(", "));
        };
        ensure!(
            knob.values.contains(value),
            "--set {} cannot be {value}; choose from {:?}, or list it in the manifest",
            knob.name,
            knob.values
        );
    }
    Ok(())
}

fn check_flags(spec: &Spec, args: &Args) -> Result<()> {
    check_settings(spec, &args.common.choices.set)?;
    ensure!(
        !args.tune || !spec.knobs.is_empty(),
        "--tune has nothing to search; give the manifest some [knobs]"
    );
    ensure!(
        !args.tune || spec.has_answers(),
        "--tune could not tell a wrong candidate from a fast one; add a [reference]"
    );
    ensure!(
        args.cache.params().keys().all(|name| !spec.sizes.fixed.contains_key(name)),
        "--cache cold is recorded as the parameter cache, which is also a size's name; rename that size"
    );
    Ok(())
}

impl Benchmark for ClKernel {
    type Args = Args;
    const RUNS_USERS_KERNELS: bool = true;

    fn kernels() -> Vec<(&'static str, &'static str)> {
        Vec::new()
    }

    fn knobs() -> Vec<Knob> {
        Vec::new()
    }

    fn common(args: &Args) -> &CommonArgs {
        &args.common
    }

    fn answer(args: &Args) -> Result<bool> {
        let Some(file) = &args.init else { return Ok(false) };
        ensure!(
            file.is_file(),
            BadInput(format!("{} is no file; give --init a kernel's source", file.display()))
        );
        say!("{}", init::manifest(file, args)?.trim_end());
        Ok(true)
    }

    fn new(args: Args) -> Result<Self> {
        let (path, all) = (args.manifest.as_deref().context("name a manifest")?, args.sizes()?);
        let sized = |given: &Vec<(String, i64)>| {
            let spec = Spec::read(path, given)?;
            check_flags(&spec, &args)?;
            let sizes: Vec<_> = given.iter().map(|(name, value)| format!("{name}={value}")).collect();
            Ok((
                SizedManifest::new(spec, &args)?,
                if all.len() > 1 { format!("At {}:\n", sizes.join(", ")) } else { String::new() },
            ))
        };
        Ok(Self { manifests: all.iter().map(sized).collect::<Result<_>>()?, args, device: Cell::default() })
    }

    /// `new` has done it, since it needs their values.
    fn check_settings(&self, _: &Choices) -> Result<()> {
        Ok(())
    }

    fn sources(&self, kernel_dir: Option<&Path>) -> Result<Sources> {
        let (first, _) = &self.manifests[0];
        files::sources(&first.preparer.spec, &first.chosen, kernel_dir)
    }

    fn admit(&self, device: &Device) -> Result<()> {
        self.manifests.iter().try_for_each(|(sized, _)| sized.admit(device))
    }

    fn tune(&self, device: &'static Device, sources: &Sources) -> Result<()> {
        for (sized, title) in self.manifests.iter().filter(|_| self.args.tune) {
            sized.inspect(&Target::open(device, sources, &self.args.common.choices)?, &self.args, false)?;
            title.lines().for_each(|line| say!("{line}"));
            sized.tune(device, &self.args)?;
        }
        Ok(())
    }

    fn begin(&self, target: &Target) -> Result<()> {
        self.device.set(target.device.record.index);
        self.manifests
            .iter()
            .enumerate()
            .try_for_each(|(index, (sized, _))| sized.inspect(target, &self.args, index == 0))
    }

    fn jobs(&self) -> Vec<Job<'_>> {
        let schedule = Schedule::Batches(self.args.repeat.map_or(Count::UntilStable, Count::Samples));
        let job = |index: usize| {
            let (sized, _) = &self.manifests[index];
            Job::new(vec![sized.instance(self.device.get(), &self.args)], schedule, move |target, config| {
                let others = self.manifests.iter().enumerate().filter(|&(other, _)| other != index);
                others.for_each(|(_, (other, _))| other.preparer.forget_answers());
                Ok(Box::new(sized.workload(target, &self.args, config)?))
            })
        };
        (0..self.manifests.len()).map(job).collect()
    }

    fn comment(&self, device: &'static Device, records: &[Record]) {
        self.manifests.iter().for_each(|(sized, title)| sized.comment(device, records, &self.args, title));
    }
}
