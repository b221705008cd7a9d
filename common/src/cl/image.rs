//! Images, read and written as their pixels' bytes, and samplers.

use crate::base::error::Unsupported;
use crate::cl::queue::{CANNOT_WRITE, Queue};
use crate::device::Device;
use anyhow::{Context as _, Result, bail, ensure};
use opencl3::context::Context;
use opencl3::memory::{self as raw, ClMem};
use opencl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format, cl_mem, cl_sampler};
use serde::Deserialize;
use std::cell::RefCell;
use std::ops::Range;
use std::ptr::null_mut;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Channel {
    Signed,
    Unsigned,
    /// Whole numbers that a kernel sees as floats from -1 or 0 to 1.
    SignedNormalized,
    UnsignedNormalized,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImageFormat {
    pub channel: Channel,
    pub channel_bytes: usize,
    pub channels: usize,
}

impl ImageFormat {
    fn raw(self) -> Option<cl_image_format> {
        let image_channel_data_type = match (self.channel, self.channel_bytes) {
            (Channel::Signed, 1) => raw::CL_SIGNED_INT8,
            (Channel::Signed, 2) => raw::CL_SIGNED_INT16,
            (Channel::Signed, 4) => raw::CL_SIGNED_INT32,
            (Channel::Unsigned, 1) => raw::CL_UNSIGNED_INT8,
            (Channel::Unsigned, 2) => raw::CL_UNSIGNED_INT16,
            (Channel::Unsigned, 4) => raw::CL_UNSIGNED_INT32,
            (Channel::SignedNormalized, 1) => raw::CL_SNORM_INT8,
            (Channel::SignedNormalized, 2) => raw::CL_SNORM_INT16,
            (Channel::UnsignedNormalized, 1) => raw::CL_UNORM_INT8,
            (Channel::UnsignedNormalized, 2) => raw::CL_UNORM_INT16,
            (Channel::Float, 2) => raw::CL_HALF_FLOAT,
            (Channel::Float, 4) => raw::CL_FLOAT,
            _ => return None,
        };
        let image_channel_order = match self.channels {
            1 => raw::CL_R,
            2 => raw::CL_RG,
            4 => raw::CL_RGBA,
            _ => return None,
        };
        Some(cl_image_format { image_channel_order, image_channel_data_type })
    }

    /// Whether OpenCL has it at all.
    pub fn exists(self) -> bool {
        self.raw().is_some()
    }
}

/// It lives on its context's own queue. Its bytes are its rows in order, with no gaps.
#[derive(Clone)]
pub struct Image {
    raw: Rc<RefCell<raw::Image>>,
    queue: Queue,
    sides: [usize; 3],
    row_bytes: usize,
}

/// Some whole rows, as OpenCL's origin and region, and as a range of bytes.
struct Rows {
    origin: [usize; 3],
    region: [usize; 3],
    bytes: Range<usize>,
}

impl Image {
    pub(super) fn handle(&self) -> cl_mem {
        self.raw.borrow().get()
    }

    pub fn bytes(&self) -> usize {
        self.row_bytes * self.sides[1] * self.sides[2]
    }

    /// The one row that holds these bytes, or else all rows.
    fn rows_around(&self, first: usize, count: usize) -> Result<Rows> {
        ensure!(
            first.checked_add(count).is_some_and(|end| end <= self.bytes()),
            "that lies outside the image"
        );
        let row = first / self.row_bytes;
        let bytes = row * self.row_bytes..(row + 1) * self.row_bytes;
        Ok(if count > 0 && first + count <= bytes.end {
            Rows {
                origin: [0, row % self.sides[1], row / self.sides[1]],
                region: [self.sides[0], 1, 1],
                bytes,
            }
        } else {
            Rows { origin: [0; 3], region: self.sides, bytes: 0..self.bytes() }
        })
    }

    fn read_rows(&self, Rows { origin, region, bytes }: &Rows) -> Result<Vec<u8>> {
        let (mut pixels, image) = (vec![0u8; bytes.len()], self.raw.borrow());
        let (origin, region, to) = (origin.as_ptr(), region.as_ptr(), pixels.as_mut_ptr().cast());
        // SAFETY: the rows lie within the image, `pixels` has their size, and the read blocks.
        unsafe { self.queue.raw.enqueue_read_image(&image, CL_BLOCKING, origin, region, 0, 0, to, &[]) }
            .context("cannot read from the device")?;
        Ok(pixels)
    }

    pub fn read(&self, first: usize, count: usize) -> Result<Vec<u8>> {
        let rows = self.rows_around(first, count)?;
        Ok(self.read_rows(&rows)?[first - rows.bytes.start..][..count].into())
    }

    pub fn write_at(&self, first: usize, new: &[u8]) -> Result<()> {
        let rows = self.rows_around(first, new.len())?;
        let mut pixels =
            if new.len() == rows.bytes.len() { vec![0; new.len()] } else { self.read_rows(&rows)? };
        pixels[first - rows.bytes.start..][..new.len()].copy_from_slice(new);
        let (origin, region, from) = (rows.origin.as_ptr(), rows.region.as_ptr(), pixels.as_mut_ptr().cast());
        let mut image = self.raw.borrow_mut();
        // SAFETY: the rows lie within the image, `pixels` has their size, and the write blocks.
        unsafe {
            self.queue.raw.enqueue_write_image(&mut image, CL_BLOCKING, origin, region, 0, 0, from, &[])
        }
        .map(drop)
        .context(CANNOT_WRITE)
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Addressing {
    None,
    #[default]
    ClampToEdge,
    Clamp,
    Repeat,
    MirroredRepeat,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Filter {
    #[default]
    Nearest,
    Linear,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampling {
    /// Whether coordinates run from 0 to 1.
    pub is_normalized: bool,
    pub addressing: Addressing,
    pub filter: Filter,
}

#[derive(Clone)]
pub struct Sampler(Rc<raw::Sampler>);

impl Sampler {
    pub(super) fn handle(&self) -> cl_sampler {
        self.0.get()
    }
}

fn require_images(device: &Device) -> Result<()> {
    let has_images = device.handle.image_support().unwrap_or(false);
    ensure!(has_images, Unsupported("the device has no images; choose another --device".into()));
    Ok(())
}

impl Image {
    pub(super) fn new(
        context: &Context,
        device: &Device,
        queue: &Queue,
        format: ImageFormat,
        sides: &[usize],
    ) -> Result<Self> {
        require_images(device)?;
        let (image_type, all) = match *sides {
            [width] => (raw::CL_MEM_OBJECT_IMAGE1D, [width, 1, 1]),
            [width, height] => (raw::CL_MEM_OBJECT_IMAGE2D, [width, height, 1]),
            [width, height, depth] => (raw::CL_MEM_OBJECT_IMAGE3D, [width, height, depth]),
            _ => bail!("an image has one to three sides"),
        };
        let description = cl_image_desc {
            image_type,
            image_width: all[0],
            image_height: all[1],
            image_depth: all[2],
            image_array_size: 1,
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: null_mut(),
        };
        let raw_format = format.raw().context("OpenCL has no such format of image")?;
        // SAFETY: both descriptions outlive the call, and these flags take no host pointer.
        let image = unsafe {
            raw::Image::create(context, raw::CL_MEM_READ_WRITE, &raw_format, &description, null_mut())
        }
        .map_err(|error| {
            Unsupported(format!(
                "the device refuses this image of {sides:?} ({error}); use a smaller one, or four channels"
            ))
        })?;
        let row_bytes = all[0] * format.channels * format.channel_bytes;
        Ok(Self { raw: Rc::new(image.into()), queue: queue.clone(), sides: all, row_bytes })
    }
}

impl Sampler {
    pub(super) fn new(
        context: &Context,
        device: &Device,
        Sampling { is_normalized, addressing, filter }: Sampling,
    ) -> Result<Self> {
        require_images(device)?;
        let addressing = match addressing {
            Addressing::None => raw::CL_ADDRESS_NONE,
            Addressing::ClampToEdge => raw::CL_ADDRESS_CLAMP_TO_EDGE,
            Addressing::Clamp => raw::CL_ADDRESS_CLAMP,
            Addressing::Repeat => raw::CL_ADDRESS_REPEAT,
            Addressing::MirroredRepeat => raw::CL_ADDRESS_MIRRORED_REPEAT,
        };
        let filter = if filter == Filter::Linear { raw::CL_FILTER_LINEAR } else { raw::CL_FILTER_NEAREST };
        // OpenCL 1.2 has no other call for it.
        #[allow(deprecated)]
        let sampler = raw::Sampler::create(context, is_normalized.into(), addressing, filter);
        Ok(Self(Rc::new(sampler.context("cannot create a sampler")?)))
    }
}
