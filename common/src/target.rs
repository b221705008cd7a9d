//! An open device with the kernel sources and the user's choices: what a variant is built against.

use crate::cl::{Context, GroupLimit, Program};
use crate::cli::CommonArgs;
use crate::device::{Device, workers};
use crate::exit::BadInput;
use anyhow::{Context as _, Result, bail};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs;

pub use crate::config::Config;
pub use crate::knob::Knob;

/// Kernel files by name: the embedded ones, except where `--kernel-dir` has one of the same name.
#[derive(Clone)]
pub struct Sources(BTreeMap<&'static str, String>);

/// Lists files of the calling crate's `kernels` folder for `Benchmark::KERNELS`.
#[macro_export]
macro_rules! kernels {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $name)))),*]
    };
}

impl Sources {
    pub fn load(embedded: &[(&'static str, &str)], args: &CommonArgs) -> Result<Self> {
        let mut files: BTreeMap<_, _> =
            embedded.iter().map(|&(name, text)| (name, text.to_owned())).collect();
        files.insert("vectors.cl", include_str!("../kernels/vectors.cl").to_owned());
        let Some(folder) = &args.kernel_dir else { return Ok(Self(files)) };
        let mut replaced = false;
        for (name, text) in files.iter_mut().filter(|(name, _)| folder.join(name).is_file()) {
            let path = folder.join(name);
            let edited =
                fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
            edited.trim_start_matches('\u{feff}').clone_into(text);
            replaced = true;
        }
        if !replaced {
            let names: Vec<_> = files.into_keys().collect();
            bail!(BadInput(format!(
                "{} holds none of {}; check --kernel-dir",
                folder.display(),
                names.join(", ")
            )));
        }
        Ok(Self(files))
    }
}

pub struct Target {
    pub context: Context,
    pub device: &'static Device,
    /// Whether tuned variants take their CPU form.
    pub cpu_shaped: bool,
    /// The compute capability, if kernels may use NVIDIA's own instructions.
    pub ptx: Option<u32>,
    /// Whether kernels must keep to standard OpenCL C.
    pub portable: bool,
    sources: Sources,
    blank: Config,
    largest_group: Cell<usize>,
}

impl Target {
    pub fn open(device: &'static Device, sources: &Sources, args: &CommonArgs) -> Result<Self> {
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

    pub(crate) fn has_used(&self, knob: &str) -> bool {
        self.blank.consulted.lock().is_ok_and(|consulted| consulted.contains(knob))
    }

    /// Records whether `fast_buffer` and `mapped` get huge pages here.
    pub fn note_huge_pages(&self, config: &mut Config) {
        if self.device.is_cpu() {
            config.note("huge_pages", crate::host::huge_page_mode().is_some_and(|mode| mode != "never"));
        }
    }

    /// Records which form a tuned variant takes, and returns whether it is the CPU's.
    pub fn choose_shape(&self, config: &mut Config) -> bool {
        config.note("kernel_shape", if self.cpu_shaped { "cpu" } else { "gpu" });
        self.cpu_shaped
    }

    /// Builds the named files as one program.
    pub fn build(&self, files: &[&str], config: &mut Config) -> Result<Program> {
        let mut source = String::new();
        for file in files {
            let text =
                self.sources.0.get(file).with_context(|| format!("no kernel file is called {file}"))?;
            // A copy saved with other line ends is the same kernel.
            config.sources.insert((*file).into(), crate::digest::hex(text.replace('\r', "").as_bytes()));
            source += &format!("#line 1 \"{file}\"\n{text}\n");
        }
        config.note("build_options", config.options());
        self.context.build(&source, &config.options())
    }

    /// Builds the named files after `vectors.cl`, with the helpers that tuned kernels share.
    pub fn build_tuned(&self, files: &[&str], config: &mut Config) -> Result<Program> {
        config.define("HAS_FMA", u8::from(self.device.has_fma));
        config.define("PORTABLE", u8::from(self.portable));
        self.build(&[&["vectors.cl"], files].concat(), config)
    }
}
