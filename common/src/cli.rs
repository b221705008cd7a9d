//! The flags of every benchmark.

use crate::device::Device;
use crate::knob::Knob;
use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum KernelShape {
    Auto,
    Cpu,
    Gpu,
}

/// The released name.
pub type Shape = KernelShape;

impl KernelShape {
    pub fn is_cpu_on(self, device: &Device) -> bool {
        self == Self::Cpu || (self == Self::Auto && device.is_cpu())
    }
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Options of every benchmark")]
pub struct CommonArgs {
    /// List the devices of every platform (with --device: those that it selects)
    #[arg(long)]
    pub list: bool,
    /// An index from --list, cpu, gpu, default, all, or part of a device's or platform's name
    /// [default: a GPU with its own memory, else another GPU, else a CPU]
    #[arg(long, value_name = "DEVICE")]
    pub device: Option<String>,
    /// The variants to run, in that order [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub variant: Vec<String>,
    /// Write the result file; with -, standard output holds it and nothing else
    #[arg(long, value_name = "PATH")]
    pub json: Option<PathBuf>,
    /// What to call this machine in comparisons [default: the host name]
    #[arg(long, value_name = "TEXT")]
    pub label: Option<String>,
    /// Record a problem that does not fit the device as unsupported, and exit 0
    #[arg(long)]
    pub allow_unsupported: bool,
    /// Climb a ladder of sizes until the rate levels off, in place of the given size
    #[arg(long, conflicts_with = "take_turns")]
    pub headline: bool,
    /// How many threads a CPU device may use [default: one for each CPU that the process may use]
    #[arg(long, value_name = "N", value_parser = parse_threads)]
    pub threads: Option<usize>,
    /// Which form the tuned kernels take; either runs on any device
    #[arg(long, value_name = "SHAPE", value_enum, ignore_case = true, default_value = "auto")]
    pub kernel_shape: KernelShape,
    /// Use no vendor built-ins or inline PTX
    #[arg(long)]
    pub portable: bool,
    /// Override parameters of the tuned kernels, by their names in a result's config
    #[arg(long, value_name = "NAME=N,...", value_delimiter = ',', value_parser = parse_setting)]
    pub set: Vec<(String, usize)>,
    /// Use the .cl files in this folder in place of the embedded ones of the same name
    #[arg(long, value_name = "DIR")]
    pub kernel_dir: Option<PathBuf>,
    /// Check the arguments, and run nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Take each sample when standard input asks for it; this is for clmark ab
    #[arg(long)]
    pub take_turns: bool,
    /// Print the completion script for a shell
    #[arg(long, value_name = "SHELL", ignore_case = true)]
    pub completions: Option<clap_complete::Shell>,
}

fn parse_threads(text: &str) -> Result<usize, String> {
    let most = crate::host::usable_cpus();
    let threads = crate::count::parse(text)? as usize;
    (threads <= most)
        .then_some(threads)
        .ok_or_else(|| format!("this process may use only {most} CPUs; use a number from 1 to {most}"))
}

fn parse_setting(text: &str) -> Result<(String, usize), String> {
    let parsed =
        text.split_once('=').and_then(|(name, value)| Some((name.to_lowercase(), value.parse().ok()?)));
    parsed.ok_or_else(|| "write a name and a whole number, as in width=8".into())
}

/// One of a benchmark's ways to do its work.
pub trait Variant: Copy + PartialEq + 'static {
    /// Every variant with its name, in the default order.
    const ALL: &'static [(Self, &'static str)];

    fn name(self) -> &'static str {
        Self::ALL.iter().find(|(variant, _)| *variant == self).map_or("", |(_, name)| name)
    }
}

/// The variants of a benchmark that has only the usual two.
#[derive(Clone, Copy, PartialEq)]
pub enum BaselineOrTuned {
    Baseline,
    Tuned,
}

impl Variant for BaselineOrTuned {
    const ALL: &'static [(Self, &'static str)] = &[(Self::Baseline, "baseline"), (Self::Tuned, "tuned")];
}

impl CommonArgs {
    /// The variants that the user named, each once, or else all of them.
    pub fn variants<V: Variant>(&self) -> Result<Vec<V>> {
        let mut chosen = Vec::new();
        for wanted in self.variant.iter().map(String::as_str).chain(self.variant.is_empty().then_some("all"))
        {
            let is = |name: &str| wanted.trim().eq_ignore_ascii_case(name);
            let named: Vec<V> =
                V::ALL.iter().filter(|(_, name)| is(name) || is("all")).map(|entry| entry.0).collect();
            if named.is_empty() {
                let names: Vec<_> = V::ALL.iter().map(|entry| entry.1).collect();
                bail!("no variant is called {wanted:?}; choose from {}", names.join(", "));
            }
            for variant in named {
                if !chosen.contains(&variant) {
                    chosen.push(variant);
                }
            }
        }
        Ok(chosen)
    }

    pub(crate) fn check_settings(&self, knobs: &[Knob]) -> Result<()> {
        for (name, value) in &self.set {
            let Some((_, values)) = knobs.iter().find(|knob| knob.0 == name) else {
                let names: Vec<_> = knobs.iter().map(|knob| knob.0).collect();
                bail!("--set knows no {name:?}; choose from {}", names.join(", "));
            };
            ensure!(values.contains(value), "--set {name} cannot be {value}; choose from {values:?}");
        }
        Ok(())
    }
}
