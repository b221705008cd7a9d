//! An open device with the kernel sources and the user's choices: what a variant is built against.

use crate::build::choices::Choices;
use crate::build::config::Config;
use crate::build::sources::{Source, Sources};
use crate::cl::{Context, GroupLimit, Program};
use crate::device::{Device, workers};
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
    blank: Config,
    largest_group: Cell<usize>,
}

impl Target {
    pub fn open(device: &'static Device, sources: &Sources, args: &Choices) -> Result<Self> {
        let mut blank = Config::overriding(&args.set);
        let context = Context::new(device)?;
        if let Some(pinned) = workers::settle(device, args.threads) {
            blank.note("pinned_threads", pinned);
        }
        if let Some(folder) = &args.kernel_dir {
            blank.note("kernel_dir", folder.display().to_string());
        }
        Ok(Self {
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

    /// Records whether `fast_buffer` and `mapped` get huge pages here.
    pub fn note_huge_pages(&self, config: &mut Config) {
        if self.device.is_cpu() {
            config.note(
                "huge_pages",
                crate::system::host::huge_page_mode().is_some_and(|mode| mode != "never"),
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
            config.sources.insert((*file).into(), self.sources.get(file)?.digest.clone());
        }
        config.note("build_options", config.options());
        self.context.build(&self.sources.joined(files, |source| &source.text)?, &config.options())
    }

    /// Whether some of these files are edited, and they build once the edits are undone.
    pub fn builds_without_edits(&self, files: &[&str], config: &Config) -> bool {
        let build =
            || self.context.build(&self.sources.joined(files, |source| source.stock)?, &config.options());
        files.iter().any(|file| self.sources.get(file).is_ok_and(Source::is_edited)) && build().is_ok()
    }

    /// Builds the named files after `vectors.cl`, with the helpers that tuned kernels share.
    pub fn build_tuned(&self, files: &[&str], config: &mut Config) -> Result<Program> {
        config.define("HAS_FMA", u8::from(self.device.has_fma));
        config.define("PORTABLE", u8::from(self.portable));
        self.build(&[&["vectors.cl"], files].concat(), config)
    }
}
