//! The flags that decide how kernels are built and run.

use crate::base::count;
use crate::device::Device;
use crate::kernel::knob::Knob;
use crate::system::host;
use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum KernelShape {
    Auto,
    Cpu,
    Gpu,
}

impl KernelShape {
    pub fn is_cpu_on(self, device: &Device) -> bool {
        self == Self::Cpu || (self == Self::Auto && device.is_cpu())
    }
}

#[derive(Args, Clone, Debug)]
pub struct Choices {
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
}

fn parse_threads(text: &str) -> Result<usize, String> {
    let most = host::usable_cpus();
    let threads = count::parse(text)? as usize;
    (threads <= most)
        .then_some(threads)
        .ok_or_else(|| format!("this process may use only {most} CPUs; use a number from 1 to {most}"))
}

fn parse_setting(text: &str) -> Result<(String, usize), String> {
    let parsed =
        text.split_once('=').and_then(|(name, value)| Some((name.to_lowercase(), value.parse().ok()?)));
    parsed.ok_or_else(|| "write a name and a whole number, as in width=8".into())
}

impl Choices {
    pub(crate) fn check_settings(&self, knobs: &[Knob]) -> Result<()> {
        for (name, value) in &self.set {
            let Some(knob) = knobs.iter().find(|knob| knob.name == name) else {
                let names: Vec<_> = knobs.iter().map(|knob| knob.name).collect();
                bail!("--set knows no {name:?}; choose from {}", names.join(", "));
            };
            ensure!(
                knob.values.contains(*value),
                "--set {name} cannot be {value}; choose from {}",
                knob.values
            );
        }
        Ok(())
    }
}
