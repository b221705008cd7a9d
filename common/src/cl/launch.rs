//! A kernel with its arguments and its grid.

use crate::base::error::Unsupported;
use crate::cl::buffer::Buffer;
use crate::cl::image::{Image, Sampler};
use crate::cl::memory::Memory;
use crate::cl::program::Program;
use crate::cl::queue::{Event, Queue};
use crate::results::record::POCL;
use anyhow::{Context as _, Result, ensure};
use cl3::kernel::set_kernel_arg;
use opencl3::error_codes::{CL_INVALID_OPERATION, CL_SUCCESS, ClError};
use opencl3::kernel::{CL_KERNEL_ARG_ADDRESS_PRIVATE, Kernel};
use opencl3::memory::ClMem;
use opencl3::types::cl_event;
use std::mem::discriminant;
use std::ops::Range;
use std::ptr::null;
use std::rc::Rc;

#[derive(Clone)]
pub enum Arg {
    Buffer(Rc<Memory>),
    /// Local memory, in bytes.
    Local(usize),
    Word(u32),
    DoubleWord(u64),
    /// A value of any other size.
    Bytes(Vec<u8>),
    Image(Image),
    Sampler(Sampler),
}

impl Arg {
    /// OpenCL checks only an argument's size, and a number has the size of a handle.
    fn fits(&self, is_private: bool, type_name: &str) -> bool {
        let is_of = |kind: &str| {
            type_name.rsplit(' ').next().is_some_and(|name| name.starts_with(kind) && name.ends_with("_t"))
        };
        let (is_image, is_sampler) =
            (["image1d", "image2d", "image3d"].into_iter().any(is_of), is_of("sampler_t"));
        match self {
            Self::Image(_) => is_image,
            Self::Sampler(_) => is_sampler,
            _ => !is_image && !is_sampler && is_private != matches!(self, Self::Buffer(_) | Self::Local(_)),
        }
    }
}

impl<T> From<&Buffer<T>> for Arg {
    fn from(buffer: &Buffer<T>) -> Self {
        Self::Buffer(Rc::clone(&buffer.memory))
    }
}

impl From<u32> for Arg {
    fn from(value: u32) -> Self {
        Self::Word(value)
    }
}

/// A `usize` is a `ulong` in kernels.
impl From<usize> for Arg {
    fn from(value: usize) -> Self {
        Self::DoubleWord(value as u64)
    }
}

impl From<f32> for Arg {
    fn from(value: f32) -> Self {
        Self::Word(value.to_bits())
    }
}

impl From<f64> for Arg {
    fn from(value: f64) -> Self {
        Self::DoubleWord(value.to_bits())
    }
}

/// Builds a kernel's argument list.
#[macro_export]
macro_rules! args {
    ($($value:expr),* $(,)?) => { &[$($crate::cl::Arg::from($value)),*] };
}

#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub items: [usize; 3],
    /// `None` lets the runtime choose.
    pub group: Option<[usize; 3]>,
}

impl Grid {
    pub fn groups(count: usize, size: usize) -> Self {
        Self { items: [count * size, 1, 1], group: Some([size, 1, 1]) }
    }

    /// Enough whole groups for `items`.
    pub fn covering(items: usize, size: usize) -> Self {
        Self::groups(items.div_ceil(size), size)
    }

    pub fn ungrouped(items: usize) -> Self {
        Self { items: [items, 1, 1], group: None }
    }
}

/// Why a launch was refused: the most work-items that its kernel can have in a group.
#[derive(Debug)]
pub(crate) struct GroupLimit(pub usize);

impl std::fmt::Display for GroupLimit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "the device allows this kernel {} items", self.0)
    }
}

impl std::error::Error for GroupLimit {}

pub struct Launch {
    kernel: Kernel,
    /// A kernel does not keep its buffers alive.
    arguments: Vec<Arg>,
    pub grid: Grid,
    /// The local memory that its kernel declares, as the driver counts it.
    pub local_bytes: usize,
    /// The global id of its first work-item.
    offset: [usize; 3],
    slice_items: Option<usize>,
}

impl Program {
    pub(super) fn kernel(&self, name: &str) -> Result<Kernel> {
        Kernel::create(&self.raw, name).with_context(|| {
            // PoCL builds an empty program from a cached file that was cut short.
            let is_empty = self.raw.get_num_kernels().is_ok_and(|count| count == 0);
            let is_written = self.raw.get_source().is_ok_and(|source| source.contains("kernel "));
            if self.device.record.platform == POCL && is_empty && is_written {
                "the built program is empty; PoCL's kernel cache may be damaged: delete ~/.cache/pocl, or \
                 $POCL_CACHE_DIR"
                    .into()
            } else {
                format!("cannot create the kernel {name}; keep its name and its arguments")
            }
        })
    }

    /// The largest work-group that the driver says it allows this kernel.
    pub fn largest_group(&self, name: &str) -> Result<usize> {
        let largest = self.kernel(name)?.get_work_group_size(self.device.handle.id())?;
        Ok(largest.min(self.device.largest_item_counts[0]).max(1))
    }

    pub fn launch(&self, name: &str, grid: Grid, arguments: &[Arg]) -> Result<Launch> {
        let kernel = self.kernel(name)?;
        ensure!(
            kernel.num_args()? as usize == arguments.len(),
            "{name} does not take {} arguments",
            arguments.len()
        );
        if let Some(group) = grid.group {
            // NVIDIA answers 256 for every kernel, and runs larger groups.
            let allowed = match self.device.nvidia_capability {
                Some(_) => self.device.largest_group,
                None => kernel.get_work_group_size(self.device.handle.id())?,
            };
            let items: usize = group.iter().product();
            if items > allowed
                || group.iter().zip(&self.device.largest_item_counts).any(|(side, most)| side > most)
            {
                return Err(GroupLimit(allowed))
                    .context(Unsupported(format!("it needs work-groups of {group:?}")));
            }
        }
        let declared = self.origin.as_ref().map(|origin| Kernel::create(origin, name)).transpose()?;
        for (index, argument) in (0..).zip(arguments) {
            let declared = declared.as_ref().unwrap_or(&kernel);
            let space = declared
                .get_arg_address_qualifier(index)
                .with_context(|| format!("the driver does not describe the arguments of {name}"))?;
            ensure!(
                argument.fits(
                    space == CL_KERNEL_ARG_ADDRESS_PRIVATE,
                    &declared.get_arg_type_name(index).unwrap_or_default()
                ),
                "argument {index} of {name} is of the wrong kind"
            );
        }
        let local_bytes = kernel.get_local_mem_size(self.device.handle.id()).unwrap_or(0) as usize;
        let mut launch = Launch {
            kernel,
            arguments: arguments.to_vec(),
            grid,
            local_bytes,
            offset: [0; 3],
            slice_items: None,
        };
        for (index, argument) in arguments.iter().enumerate() {
            launch.set(index, argument.clone()).with_context(|| format!("argument {index} of {name}"))?;
        }
        Ok(launch)
    }
}

impl Launch {
    pub fn set(&mut self, index: usize, argument: impl Into<Arg>) -> Result<()> {
        let (argument, position) = (argument.into(), index as u32);
        let fits =
            self.arguments.get(index).is_some_and(|earlier| discriminant(earlier) == discriminant(&argument));
        ensure!(fits, "argument {index} must be of the kind that the launch was made with");
        // SAFETY: the argument is of the kind that the kernel takes. OpenCL copies each value; an object is
        // passed as its handle, and `arguments` keeps it alive.
        unsafe {
            match &argument {
                Arg::Buffer(buffer) => self.kernel.set_arg(position, &buffer.raw.get()),
                Arg::Image(image) => self.kernel.set_arg(position, &image.handle()),
                Arg::Sampler(sampler) => self.kernel.set_arg(position, &sampler.handle()),
                Arg::Local(bytes) => self.kernel.set_arg_local_buffer(position, *bytes),
                Arg::Word(value) => self.kernel.set_arg(position, value),
                Arg::DoubleWord(value) => self.kernel.set_arg(position, value),
                Arg::Bytes(value) => {
                    set_kernel_arg(self.kernel.get(), position, value.len(), value.as_ptr().cast())
                        .map_err(ClError)
                }
            }
        }?;
        self.arguments[index] = argument;
        Ok(())
    }

    pub fn set_last(&mut self, argument: impl Into<Arg>) -> Result<()> {
        self.set(self.arguments.len().saturating_sub(1), argument)
    }

    #[must_use]
    pub fn at_offset(self, offset: [usize; 3]) -> Self {
        Self { offset, ..self }
    }

    /// Has the first dimension go in several launches of so many work-items, which must be whole groups.
    #[must_use]
    pub fn in_slices_of(self, slice_items: Option<usize>) -> Self {
        Self { slice_items, ..self }
    }

    pub(super) fn slices(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (all, each) = (self.grid.items[0], self.slice_items.unwrap_or(self.grid.items[0]).max(1));
        (0..all.max(1)).step_by(each).map(move |first| first..all.min(first + each))
    }

    /// The event is that of the last slice.
    pub fn enqueue(&self, queue: &Queue) -> Result<Event> {
        self.slices()
            .try_fold(None, |_, slice| self.enqueue_slice(queue, slice).map(Some))?
            .context("the launch is empty")
    }

    pub(super) fn enqueue_slice(&self, queue: &Queue, slice: Range<usize>) -> Result<Event> {
        let mut event = std::ptr::null_mut();
        self.submit(queue, slice, Some(&mut event))?;
        Ok(queue.event(opencl3::event::Event::new(event)))
    }

    /// opencl3 always asks for an event, so this calls the loader itself.
    pub(super) fn submit(
        &self,
        queue: &Queue,
        slice: Range<usize>,
        event: Option<&mut cl_event>,
    ) -> Result<()> {
        for argument in &self.arguments {
            if let Arg::Buffer(memory) = argument {
                memory.admit(queue)?;
            }
        }
        let loader = cl3::load_library().as_ref().ok().context("the OpenCL loader is gone")?;
        let offset = [self.offset[0] + slice.start, self.offset[1], self.offset[2]];
        let items = [slice.len(), self.grid.items[1], self.grid.items[2]];
        let group = self.grid.group.as_ref().map_or(null(), |group| group.as_ptr());
        let event = event.map_or(std::ptr::null_mut(), std::ptr::from_mut);
        // Every argument is set, alive and not mapped, and all three arrays have three dimensions.
        match loader.clEnqueueNDRangeKernel(
            queue.raw.get(),
            self.kernel.get(),
            3,
            if offset == [0; 3] { null() } else { offset.as_ptr() },
            items.as_ptr(),
            group,
            0,
            null(),
            event,
        ) {
            Some(CL_SUCCESS) => Ok(()),
            status => Err(ClError(status.unwrap_or(CL_INVALID_OPERATION))).context("cannot launch a kernel"),
        }
    }
}
