//! Compiled kernels.

use crate::device::Device;
use anyhow::{Result, anyhow};
use opencl3::program::Program as RawProgram;
use std::rc::Rc;

pub struct Program {
    pub(super) raw: Rc<RawProgram>,
    /// What a rebuilt program was made from, since only a program with source describes its arguments.
    pub(super) origin: Option<Rc<RawProgram>>,
    pub(super) device: &'static Device,
}

impl Program {
    pub(super) fn compile(device: &'static Device, mut raw: RawProgram, options: &str) -> Result<Self> {
        let id = device.handle.id();
        raw.build(&[id], &format!("{options} -cl-kernel-arg-info")).map_err(|error| {
            let log = raw.get_build_log(id).unwrap_or_default();
            let cause = if log.contains("unknown target CPU") {
                "this driver is older than the CPU; install a newer one, or use run_all.sh".into()
            } else {
                let is_cause = |line: &&str| line.contains("error") || line.contains("Cannot find symbol");
                let first = log.lines().find(is_cause);
                first.map_or_else(|| error.to_string(), |line| line.replacen("error: ", "", 1).trim().into())
            };
            anyhow!("the kernel did not build ({cause})\noptions: {options}\ncompiler log:\n{}", log.trim())
        })?;
        Ok(Self { raw: Rc::new(raw), origin: None, device })
    }

    pub fn kernel_names(&self) -> Vec<String> {
        // With no kernels, PoCL answers with whatever was in its memory.
        let count = self.raw.get_num_kernels().unwrap_or_default();
        let names = self.raw.get_kernel_names().ok().filter(|_| count > 0).unwrap_or_default();
        names.split(';').filter(|name| !name.is_empty()).map(str::to_owned).collect()
    }

    pub fn has_kernel(&self, name: &str) -> bool {
        self.kernel_names().iter().any(|own| own == name)
    }
}
