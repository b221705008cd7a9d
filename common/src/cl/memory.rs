//! One allocation on a device: its guard bands, and who may touch it now.

use crate::base::error::DoesNotFit;
use crate::base::text;
use crate::cl::queue::{CANNOT_WRITE, Queue};
use crate::device::Device;
use anyhow::{Context as _, Result, anyhow, bail, ensure};
use opencl3::memory::{CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE};
use opencl3::types::CL_BLOCKING;
use rand::{Rng, SeedableRng, rngs::SmallRng};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub(super) type RawBuffer = opencl3::memory::Buffer<u8>;

/// The length of each guard band. A page keeps the alignment that the allocation has.
pub(crate) const GUARD_BYTES: usize = 4096;

pub(super) enum Owner {
    AnyQueue,
    /// The host has it mapped.
    Host,
    /// The host will map it again after waiting for this queue alone.
    Queue(Queue),
}

struct Band {
    buffer: RawBuffer,
    /// Where the band begins in `buffer`, which must start at an aligned place and so may hold the data's tail.
    offset: usize,
    place: &'static str,
}

struct Guards {
    bands: Vec<Band>,
    seed: u64,
    _whole: RawBuffer,
}

pub struct Memory {
    pub(super) raw: RawBuffer,
    pub(super) bytes: usize,
    pub(super) owner: RefCell<Owner>,
    /// The queue that it was made with, and whether any other has had a command on it.
    home: Queue,
    pub(super) left_home: Cell<bool>,
    /// The host is reading it in place.
    pub(super) is_viewed: Cell<bool>,
    /// It is mapped memory that kernels have had.
    pub(super) was_lent: Cell<bool>,
    /// Where it lies in the host's memory, if it was placed there.
    pub(super) address: Cell<Option<usize>>,
    /// The name and digest of an input that must stay as it is.
    pub(super) frozen: Cell<Option<(&'static str, u64)>>,
    /// What messages call it, if its size would not tell the user.
    pub(super) name: Cell<Option<&'static str>>,
    guards: Option<Guards>,
}

/// Ordinary numbers in either precision, unlike those of any other band, so that no copy or sum of
/// stray elements puts back what was there.
fn guard_words(seed: u64) -> Vec<u32> {
    let mut random = SmallRng::seed_from_u64(seed);
    (0..GUARD_BYTES / 4).map(|_| 0x3f80_0000 | random.random::<u32>() >> 9).collect()
}

impl Memory {
    pub(super) fn allocate(
        context: &opencl3::context::Context,
        device: &Device,
        home: &Queue,
        serial: u64,
        bytes: usize,
        on_host: bool,
    ) -> Result<Rc<Self>> {
        let cannot =
            |error| anyhow!("cannot allocate {}: {error}; use a smaller size", text::bytes(bytes as u128));
        if let Some(free) = device
            .free_memory()
            .filter(|&free| !on_host && free < bytes.saturating_add(2 * GUARD_BYTES) as u64)
        {
            bail!(DoesNotFit(format!(
                "a buffer needs {}, and the device has only {} free; stop what else uses it, or use a smaller size",
                text::bytes(bytes as u128),
                text::bytes(free.into())
            )));
        }
        // Oclgrind reports a stray access by itself, but not one that stays within an allocation.
        let margin = if device.record.platform == "Oclgrind" { 0 } else { GUARD_BYTES };
        // PoCL 1.6 gives a kernel the start of the whole in place of the part's.
        let lead = if device.is_pocl_1() { 0 } else { margin };
        let flags = CL_MEM_READ_WRITE | if on_host { CL_MEM_ALLOC_HOST_PTR } else { 0 };
        // SAFETY: these flags take no host pointer.
        let mut whole = unsafe {
            RawBuffer::create(context, flags, bytes.saturating_add(lead + margin), std::ptr::null_mut())
        }
        .map_err(cannot)?;
        if margin > 0 && !on_host && device.nvidia_capability.is_some() {
            // Unless the whole has been on the device, NVIDIA's driver copies a part to the host on releasing it.
            // SAFETY: the word lies in the first guard band, which is painted next, on the same queue.
            unsafe { home.raw.enqueue_fill_buffer(&mut whole, &[0; 4], 0, 4, &[]) }.map_err(cannot)?;
        }
        let part = |first, length| {
            // SAFETY: every part below lies within the whole, and starts at a multiple of a page.
            unsafe { whole.create_sub_buffer(CL_MEM_READ_WRITE, first, length) }.map_err(cannot)
        };
        let (raw, guards) = if margin == 0 {
            (whole, None)
        } else {
            let (raw, tail) = (part(lead, bytes)?, bytes % margin);
            let mut bands = Vec::new();
            if lead > 0 {
                bands.push(Band { buffer: part(0, lead)?, offset: 0, place: "before the start" });
            }
            let buffer = part(lead + bytes - tail, tail + margin)?;
            bands.push(Band { buffer, offset: tail, place: "past the end" });
            (raw, Some(Guards { bands, seed: 2 * serial, _whole: whole }))
        };
        let mut memory = Self {
            raw,
            bytes,
            owner: Owner::AnyQueue.into(),
            home: home.clone(),
            left_home: Cell::new(false),
            is_viewed: Cell::new(false),
            was_lent: Cell::new(false),
            address: Cell::new(None),
            frozen: Cell::new(None),
            name: Cell::new(None),
            guards,
        };
        memory.paint_guards(home)?;
        Ok(Rc::new(memory))
    }

    fn paint_guards(&mut self, queue: &Queue) -> Result<()> {
        let Some(Guards { bands, seed, .. }) = &mut self.guards else { return Ok(()) };
        for (Band { buffer, offset, .. }, seed) in bands.iter_mut().zip(*seed..) {
            // SAFETY: the write is in bounds and blocks.
            unsafe {
                queue.raw.enqueue_write_buffer(
                    buffer,
                    CL_BLOCKING,
                    *offset,
                    bytemuck::cast_slice(&guard_words(seed)),
                    &[],
                )
            }
            .context(CANNOT_WRITE)?;
        }
        Ok(())
    }

    /// Says where something wrote outside the buffer, if it did.
    pub(super) fn breach(&self) -> Result<Option<String>> {
        // The last band shares a page with the data, so it is read only when the data could be.
        let queue = match &*self.owner.borrow() {
            Owner::Host if !self.was_lent.get() => return Ok(None),
            Owner::Queue(own) => own.clone(),
            _ => self.home.clone(),
        };
        self.admit(&queue)?;
        let Some(Guards { bands, seed, .. }) = &self.guards else { return Ok(None) };
        for (Band { buffer, offset, place }, seed) in bands.iter().zip(*seed..) {
            let mut found = vec![0u32; GUARD_BYTES / 4];
            // SAFETY: the read is in bounds and blocks.
            unsafe {
                queue.raw.enqueue_read_buffer(
                    buffer,
                    CL_BLOCKING,
                    *offset,
                    bytemuck::cast_slice_mut(&mut found),
                    &[],
                )
            }
            .context("cannot read from the device")?;
            let changed =
                found.iter().zip(guard_words(seed)).filter(|&(&found, painted)| found != painted).count();
            if changed > 0 {
                let name = self
                    .name
                    .get()
                    .map_or_else(|| format!("a buffer of {} bytes", self.bytes), str::to_owned);
                return Ok(Some(format!("a kernel wrote {} bytes {place} of {name}", 4 * changed)));
            }
        }
        Ok(None)
    }

    pub(super) fn read_back(&self, queue: &Queue) -> Result<Vec<u8>> {
        self.admit(queue)?;
        let mut bytes = vec![0; self.bytes];
        // SAFETY: the read is in bounds and blocks.
        unsafe { queue.raw.enqueue_read_buffer(&self.raw, CL_BLOCKING, 0, &mut bytes, &[]) }
            .context("cannot read from the device")?;
        Ok(bytes)
    }

    /// Refuses a command that could run while the host holds a slice of this memory.
    pub(super) fn admit(&self, queue: &Queue) -> Result<()> {
        let allowed = match &*self.owner.borrow() {
            Owner::AnyQueue => true,
            Owner::Host => false,
            Owner::Queue(own) => Rc::ptr_eq(&own.raw, &queue.raw),
        };
        ensure!(!self.is_viewed.get(), "a buffer can take no command while it is inspected");
        ensure!(allowed, "a mapped buffer can be used only while it is lent, and only on its own queue");
        self.left_home.set(self.left_home.get() || !Rc::ptr_eq(&self.home.raw, &queue.raw));
        Ok(())
    }
}
