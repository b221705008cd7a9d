//! Contexts, queues and programs.

use super::digest::Digester;
use super::memory::Memory;
use crate::device::Device;
use anyhow::{Context as _, Result, anyhow};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::program::Program as RawProgram;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

pub struct Context {
    pub(super) raw: opencl3::context::Context,
    pub device: &'static Device,
    /// The queue for work that needs no other.
    pub queue: Queue,
    pub(super) digester: RefCell<Option<Digester>>,
    pub(super) allocations: RefCell<Vec<Weak<Memory>>>,
    serial: Cell<u64>,
    /// With its options and source. Cases that differ only in size build one program again and again.
    latest_program: RefCell<Option<(String, Rc<RawProgram>)>>,
}

/// An in-order queue with profiling.
#[derive(Clone)]
pub struct Queue {
    pub(super) raw: Rc<CommandQueue>,
    may_flush: bool,
}

pub struct Program {
    pub(super) raw: Rc<RawProgram>,
    /// What a rebuilt program was made from, since only a program with source describes its arguments.
    pub(super) origin: Option<Rc<RawProgram>>,
    pub(super) device: &'static Device,
}

impl Queue {
    fn new(context: &opencl3::context::Context, device: &Device) -> Result<Self> {
        let queue = CommandQueue::create_default(context, CL_QUEUE_PROFILING_ENABLE);
        // On Mesa 22, finishing a queue does not wait for commands that were already flushed.
        let may_flush = !(device.record.platform == "rusticl" && device.record.driver.starts_with("22."));
        Ok(Self { raw: Rc::new(queue.context("cannot create a command queue")?), may_flush })
    }

    pub fn flush(&self) -> Result<()> {
        if self.may_flush { self.raw.flush().context("the device refused its commands") } else { Ok(()) }
    }

    pub fn finish(&self) -> Result<()> {
        self.raw.finish().context("the device failed while running")
    }
}

impl Context {
    pub fn new(device: &'static Device) -> Result<Self> {
        let raw = opencl3::context::Context::from_device(&device.handle).map_err(|error| {
            anyhow!(
                "cannot open {}: {error}; check that it is free, or choose another --device",
                device.record.name
            )
        })?;
        Ok(Self {
            queue: Queue::new(&raw, device)?,
            raw,
            device,
            digester: RefCell::default(),
            allocations: RefCell::default(),
            serial: Cell::new(0),
            latest_program: RefCell::default(),
        })
    }

    pub(super) fn next_serial(&self) -> u64 {
        self.serial.replace(self.serial.get() + 1)
    }

    pub fn new_queue(&self) -> Result<Queue> {
        Queue::new(&self.raw, self.device)
    }

    pub fn build(&self, source: &str, options: &str) -> Result<Program> {
        let text = format!("{options}\n{source}");
        if let Some((_, raw)) = self.latest_program.borrow().as_ref().filter(|latest| latest.0 == text) {
            return Ok(Program { raw: Rc::clone(raw), origin: None, device: self.device });
        }
        let raw = RawProgram::create_from_source(&self.raw, source).context("cannot load a kernel")?;
        let program = self.compile(raw, options)?;
        self.latest_program.replace(Some((text, Rc::clone(&program.raw))));
        Ok(program)
    }

    /// Builds a program again from its compiled text after `edit`. NVIDIA's binaries are PTX text.
    pub fn rebuild(
        &self,
        program: &Program,
        options: &str,
        edit: impl Fn(&str) -> String,
    ) -> Result<Program> {
        let binary = program.raw.get_binaries()?.into_iter().next().unwrap_or_default();
        let text = edit(str::from_utf8(&binary).context("the driver's compiled program is not text")?);
        // SAFETY: the device is this context's only one, and there is one binary for it.
        let raw = unsafe {
            RawProgram::create_from_binary(&self.raw, &[self.device.handle.id()], &[text.as_bytes()])
        };
        let rebuilt = self.compile(raw.context("the driver refused the edited program")?, options)?;
        Ok(Program { origin: Some(Rc::clone(&program.raw)), ..rebuilt })
    }

    fn compile(&self, mut raw: RawProgram, options: &str) -> Result<Program> {
        let id = self.device.handle.id();
        raw.build(&[id], &format!("{options} -cl-kernel-arg-info")).map_err(|error| {
            let log = raw.get_build_log(id).unwrap_or_default();
            let cause = if log.contains("unknown target CPU") {
                "this driver is older than the CPU; install a newer one, or use run_all.sh".into()
            } else {
                error.to_string()
            };
            anyhow!("the kernel did not build ({cause})\noptions: {options}\ncompiler log:\n{}", log.trim())
        })?;
        Ok(Program { raw: Rc::new(raw), origin: None, device: self.device })
    }
}
