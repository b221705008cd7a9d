//! An open device, which makes queues, buffers and programs.

use crate::cl::buffer::Buffer;
use crate::cl::digest::Digester;
use crate::cl::image::{Image, ImageFormat, Sampler, Sampling};
use crate::cl::mapped::Mapped;
use crate::cl::memory::Memory;
use crate::cl::program::Program;
use crate::cl::queue::Queue;
use crate::cl::roll_call;
use crate::device::Device;
use crate::device::workers::Workers;
use crate::system::pages::{self, Node, Policy};
use anyhow::{Context as _, Result, anyhow};
use bytemuck::Pod;
use opencl3::program::Program as RawProgram;
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::{Rc, Weak};

pub struct Context {
    raw: opencl3::context::Context,
    pub device: &'static Device,
    /// The queue for work that needs no other.
    pub queue: Queue,
    pub workers: Workers,
    pub(super) digester: RefCell<Option<Digester>>,
    /// Each with its serial number.
    allocations: RefCell<Vec<(u64, Weak<Memory>)>>,
    serial: Cell<u64>,
    /// With its options and source. Instances that differ only in size build one program again and again.
    latest_program: RefCell<Option<(String, Rc<RawProgram>)>>,
}

impl Context {
    /// `threads` is the limit that the user asked for.
    pub fn new(device: &'static Device, threads: Option<usize>) -> Result<Self> {
        let raw = opencl3::context::Context::from_device(&device.handle).map_err(|error| {
            anyhow!(
                "cannot open {}: {error}; check that it is free, or choose another --device",
                device.record.name
            )
        })?;
        let queues =
            || (0..device.compute_units()).map(|_| Queue::new(&raw, device)).collect::<Result<Vec<_>>>();
        let find = || queues().and_then(|queues| roll_call::workers(&queues)).unwrap_or_default();
        Ok(Self {
            workers: Workers::settle(device, threads, find),
            queue: Queue::new(&raw, device)?,
            raw,
            device,
            digester: RefCell::default(),
            allocations: RefCell::default(),
            serial: Cell::new(0),
            latest_program: RefCell::default(),
        })
    }

    pub fn new_queue(&self) -> Result<Queue> {
        Queue::new(&self.raw, self.device)
    }

    pub fn buffer<T: Pod>(&self, length: usize) -> Result<Buffer<T>> {
        // Otherwise PoCL allocates at first use, and aborts there if memory is short.
        self.allocate(length, self.device.is_cpu())
    }

    /// A buffer for all workers. On a CPU it is interleaved over their NUMA nodes, on the largest pages that the
    /// system grants, which spare it address translations.
    pub fn fast_buffer<T: Pod>(&self, length: usize) -> Result<Buffer<T>> {
        self.placed_buffer(length, &self.workers.nodes, Policy::Interleaved)
    }

    /// The same, on these nodes and by this policy.
    pub fn placed_buffer<T: Pod>(&self, length: usize, nodes: &[Node], policy: Policy) -> Result<Buffer<T>> {
        if !self.device.is_cpu() {
            return self.buffer(length);
        }
        Ok(Mapped::new(self.allocate(length, true)?, &self.queue, Some((nodes, policy)))?.into_buffer())
    }

    pub fn buffer_from<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        let buffer = self.buffer(values.len())?;
        buffer.write(values)?;
        Ok(buffer)
    }

    /// Starts a copy into a new buffer.
    pub fn duplicate<T: Pod>(&self, source: &Buffer<T>) -> Result<Buffer<T>> {
        let copy = self.buffer(source.length())?;
        copy.copy_from(source).map(|()| copy)
    }

    /// Zeroed memory, which will be lent to and reclaimed from `queue`.
    pub fn mapped<T: Pod>(&self, length: usize, queue: &Queue) -> Result<Mapped<T>> {
        let placement = self.device.is_cpu().then_some((&self.workers.nodes[..], Policy::Interleaved));
        Mapped::new(self.allocate(length, true)?, queue, placement)
    }

    /// It has one dimension for each of `sides`.
    pub fn image(&self, format: ImageFormat, sides: &[usize]) -> Result<Image> {
        Image::new(&self.raw, self.device, &self.queue, format, sides)
    }

    pub fn sampler(&self, sampling: Sampling) -> Result<Sampler> {
        Sampler::new(&self.raw, self.device, sampling)
    }

    /// The serial number that the next buffer will get.
    pub(crate) fn next_serial(&self) -> u64 {
        self.serial.get()
    }

    /// The buffers that still exist, among those of some serial numbers.
    pub(super) fn live(&self, serials: Range<u64>) -> Vec<Rc<Memory>> {
        let chosen =
            |(serial, memory): &(u64, Weak<Memory>)| memory.upgrade().filter(|_| serials.contains(serial));
        self.allocations.borrow().iter().filter_map(chosen).collect()
    }

    /// Whether the system gave huge pages to those of them that were placed in the host's memory, if any were.
    pub(crate) fn has_huge_pages(&self, serials: Range<u64>) -> Option<bool> {
        let span = |memory: &Rc<Memory>| memory.address.get().map(|start| start..start + memory.bytes);
        let spans: Vec<_> = self.live(serials).iter().filter_map(span).collect();
        (!spans.is_empty()).then(|| pages::are_huge(&spans))
    }

    fn allocate<T: Pod>(&self, length: usize, on_host: bool) -> Result<Buffer<T>> {
        let bytes = length.checked_mul(size_of::<T>()).context("a buffer's size overflows")?;
        let serial = self.serial.replace(self.serial.get() + 1);
        let memory = Memory::allocate(&self.raw, self.device, &self.queue, serial, bytes, on_host)?;
        let mut allocations = self.allocations.borrow_mut();
        allocations.retain(|(_, earlier)| earlier.strong_count() > 0);
        allocations.push((serial, Rc::downgrade(&memory)));
        Ok(Buffer::new(memory, self.queue.clone()))
    }

    pub fn build(&self, source: &str, options: &str) -> Result<Program> {
        let text = format!("{options}\n{source}");
        if let Some((_, raw)) = self.latest_program.borrow().as_ref().filter(|latest| latest.0 == text) {
            return Ok(Program { raw: Rc::clone(raw), origin: None, device: self.device });
        }
        let raw = RawProgram::create_from_source(&self.raw, source).context("cannot load a kernel")?;
        let program = Program::compile(self.device, raw, options)?;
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
        let rebuilt =
            Program::compile(self.device, raw.context("the driver refused the edited program")?, options)?;
        Ok(Program { origin: Some(Rc::clone(&program.raw)), ..rebuilt })
    }
}
