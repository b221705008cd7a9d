//! An open device with the kernel sources and the user's choices: what a variant is built against.

use crate::cl::{Context, GroupLimit, Program};
use crate::device::Device;
use crate::kernel::choices::Choices;
use crate::kernel::config::Config;
use crate::kernel::sources::{Source, Sources};
use crate::results::flag::Flag;
use crate::results::record::POCL;
use crate::system::pages::{self, Node, Policy};
use crate::system::sensors::{Subject, Watch};
use crate::system::{instructions, sysfs};
use anyhow::Result;
use std::cell::Cell;

pub struct Target {
    pub context: Context,
    pub device: &'static Device,
    /// Whether tuned variants take their CPU form.
    pub cpu_shaped: bool,
    /// The compute capability, if kernels may use NVIDIA's own instructions.
    pub ptx: Option<u32>,
    /// Whether kernels must keep to standard OpenCL C.
    pub portable: bool,
    pub sources: Sources,
    pub sensors: Watch,
    blank: Config,
    largest_group: Cell<usize>,
}

fn subject(context: &Context) -> Option<Subject> {
    let (device, cpus) = (context.device, context.workers.cpus());
    if device.is_cpu() {
        let are_all_busy = cpus.len() <= device.compute_units();
        return Some(Subject::Cpus(cpus, are_all_busy));
    }
    Some(Subject::Pci {
        address: device.record.pci_address.clone()?,
        is_nvidia: device.vendor.contains("NVIDIA"),
    })
}

impl Target {
    pub fn open(device: &'static Device, sources: &Sources, args: &Choices) -> Result<Self> {
        let mut blank = Config::overriding(&args.set);
        let context = Context::new(device, args.threads)?;
        if device.record.platform == POCL {
            blank.note("pinned_threads", device.is_cpu() && context.workers.are_pinned());
        }
        // A width of zero tells nothing.
        if device.is_cpu() && (1..instructions::vector_bits()).contains(&(32 * device.f32_width)) {
            blank.raise(Flag::NarrowVectors);
        }
        if let Some(folder) = &args.kernel_dir {
            blank.note("kernel_dir", folder.display().to_string());
        }
        Ok(Self {
            sensors: Watch::start(subject(&context)),
            context,
            device,
            cpu_shaped: args.kernel_shape.is_cpu_on(device),
            ptx: device.nvidia_capability.filter(|_| !args.portable),
            portable: args.portable,
            sources: sources.clone(),
            blank,
            largest_group: device.largest_group.into(),
        })
    }

    pub fn config(&self) -> Config {
        self.blank.clone()
    }

    /// The device's largest work-group, or less once a kernel has turned out to allow less.
    pub fn largest_group(&self) -> usize {
        self.largest_group.get()
    }

    /// The largest power of two that is no more than `wanted` or [`Self::largest_group`].
    pub fn group_up_to(&self, wanted: usize) -> usize {
        self.device.group_up_to(wanted.min(self.largest_group()))
    }

    /// Calls `build` again with a lower [`Self::largest_group`] for as long as a kernel refuses its groups.
    /// A kernel's own limit is known only once it is built.
    pub fn fitting_groups<T>(&self, mut build: impl FnMut() -> Result<T>) -> Result<T> {
        self.largest_group.set(self.device.largest_group);
        loop {
            let built = build();
            match built.as_ref().err().and_then(|error| error.downcast_ref()) {
                Some(&GroupLimit(allowed)) if allowed < self.largest_group() => {
                    self.largest_group.set(allowed)
                }
                _ => return built,
            }
        }
    }

    /// Records the NUMA nodes that a CPU's `fast_buffer` or `mapped` lies on.
    pub fn note_shared_nodes(&self, config: &mut Config) {
        self.note_nodes(config, &self.context.workers.nodes, Policy::Interleaved);
    }

    /// The same for `placed_buffer`.
    pub fn note_nodes(&self, config: &mut Config, nodes: &[Node], policy: Policy) {
        if !nodes.is_empty() {
            let ours = if policy == Policy::Local || nodes.len() == 1 { "local" } else { "interleaved" };
            config.note("numa_policy", pages::inherited_policy().unwrap_or_else(|| ours.into()));
            config.note(
                "numa_nodes",
                sysfs::list_text(&nodes.iter().map(|node| node.number).collect::<Vec<_>>()),
            );
        }
    }

    /// Records which form a tuned variant takes, and returns whether it is the CPU's.
    pub fn choose_shape(&self, config: &mut Config) -> bool {
        config.note("kernel_shape", if self.cpu_shaped { "cpu" } else { "gpu" });
        self.cpu_shaped
    }

    /// Builds the named files as one program.
    pub fn build(&self, files: &[&str], config: &mut Config) -> Result<Program> {
        for file in files {
            config.note_source(file, &self.sources.get(file)?.digest);
        }
        config.note("build_options", config.options());
        let text_of: fn(&Source) -> &str =
            if config.ignores_edits { |source| &source.stock } else { |source| &source.text };
        self.context.build(&self.sources.joined(files, text_of)?, &config.options())
    }

    /// Whether some of these files are edited, and they build once the edits are undone.
    pub fn builds_without_edits(&self, files: &[&str], config: &Config) -> bool {
        let build =
            || self.context.build(&self.sources.joined(files, |source| &source.stock)?, &config.options());
        files.iter().any(|file| self.sources.get(file).is_ok_and(Source::is_edited)) && build().is_ok()
    }

    /// Builds the named files after `vectors.cl`, with the helpers that tuned kernels share.
    pub fn build_tuned(&self, files: &[&str], config: &mut Config) -> Result<Program> {
        config.define("HAS_FMA", u8::from(self.device.has_fma));
        config.define("PORTABLE", u8::from(self.portable));
        // Its compiler would rather spill than take narrower sub-groups.
        if self.device.is_intel_max() && !config.options().contains("GRF") {
            config.option("-cl-intel-enable-auto-large-GRF-mode");
        }
        self.build(&[&["vectors.cl"], files].concat(), config)
    }
}
