//! An array that a workload's kernels use, on the device or on the host, and what the checks do to it.

use crate::base::digest;
use crate::cl::image::Image;
use crate::cl::{Buffer, Context};
use anyhow::Result;
use bytemuck::Pod;
use std::hint::black_box;

/// Every bit set, which makes every float a NaN.
pub const POISON: u8 = 0xff;

/// What an iteration does with an array.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// It must stay as it is.
    Input,
    /// It is overwritten, whatever it held.
    Output,
    /// An output that gets other values each time, for the next instance to read.
    Forwarded,
    /// It is read and written.
    InPlace,
    /// One kernel leaves values there for another, within an iteration.
    Scratch,
}

enum Storage<'w> {
    Device(&'w Context, Buffer<u8>),
    Host(&'w mut [u8]),
    /// The checks reach it through the host, as they do the host's own arrays.
    Image(Image),
}

/// What an array held, kept on its device if it is a buffer.
pub(crate) enum Snapshot {
    Device(Buffer<u8>),
    Host(Vec<u8>),
}

pub struct Array<'w> {
    pub name: &'static str,
    pub access: Access,
    /// The bytes of one number.
    pub number_bytes: usize,
    storage: Storage<'w>,
}

impl<'w> Array<'w> {
    pub fn device<T: Pod>(
        name: &'static str,
        access: Access,
        context: &'w Context,
        buffer: &Buffer<T>,
    ) -> Self {
        let storage = Storage::Device(context, buffer.as_bytes());
        Self { name, access, number_bytes: size_of::<T>(), storage }
    }

    pub fn host<T: Pod>(name: &'static str, access: Access, values: &'w mut [T]) -> Self {
        let storage = Storage::Host(bytemuck::cast_slice_mut(values));
        Self { name, access, number_bytes: size_of::<T>(), storage }
    }

    pub fn image(name: &'static str, access: Access, image: &Image) -> Self {
        Self { name, access, number_bytes: 1, storage: Storage::Image(image.clone()) }
    }

    /// For an array whose numbers are not of its buffer's type.
    #[must_use]
    pub fn of_numbers(self, number_bytes: usize) -> Self {
        Self { number_bytes, ..self }
    }

    pub(crate) fn on_device(&self) -> Option<(&'w Context, &Buffer<u8>)> {
        match &self.storage {
            Storage::Device(context, buffer) => Some((context, buffer)),
            Storage::Host(_) | Storage::Image(_) => None,
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        match &self.storage {
            Storage::Device(_, buffer) => buffer.length(),
            Storage::Host(bytes) => bytes.len(),
            Storage::Image(image) => image.bytes(),
        }
    }

    pub(crate) fn digest(&self) -> Result<u64> {
        match &self.storage {
            Storage::Device(context, buffer) => context.digest(buffer),
            Storage::Host(bytes) => Ok(digest::of_large(bytes)),
            Storage::Image(image) => Ok(digest::of_large(&image.read(0, image.bytes())?)),
        }
    }

    pub(crate) fn read(&self, first: usize, count: usize) -> Result<Vec<u8>> {
        match &self.storage {
            Storage::Device(_, buffer) => {
                let mut bytes = vec![0; count];
                buffer.read(first, &mut bytes).map(|()| bytes)
            }
            Storage::Host(bytes) => Ok(bytes[first..][..count].into()),
            Storage::Image(image) => image.read(first, count),
        }
    }

    pub(crate) fn write(&mut self, first: usize, new: &[u8]) -> Result<()> {
        match &mut self.storage {
            Storage::Device(_, buffer) => buffer.write_at(first, new)?,
            Storage::Host(bytes) => bytes[first..][..new.len()].copy_from_slice(new),
            Storage::Image(image) => image.write_at(first, new)?,
        }
        Ok(())
    }

    pub(crate) fn snapshot(&self) -> Result<Snapshot> {
        match self.on_device() {
            Some((context, buffer)) => context.duplicate(buffer).map(Snapshot::Device),
            None => self.read(0, self.bytes()).map(Snapshot::Host),
        }
    }

    /// Waits until it holds what it held then.
    pub(crate) fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        match (snapshot, self.on_device()) {
            (Snapshot::Device(start), Some((_, own))) => own.copy_from(start).and_then(|()| own.finish()),
            (Snapshot::Device(start), None) => self.write(0, &start.to_vec()?),
            (Snapshot::Host(start), _) => self.write(0, start),
        }
    }

    pub(crate) fn poison(&mut self) -> Result<()> {
        match &mut self.storage {
            Storage::Device(_, buffer) => buffer.poison()?,
            Storage::Host(bytes) => bytes.fill(POISON),
            Storage::Image(image) => image.write_at(0, &vec![POISON; image.bytes()])?,
        }
        Ok(())
    }

    /// Writes it again from the host, poisoned or as it is. Both take the same route and the same time, so that
    /// neither the caches nor a core's rest favours one.
    pub(crate) fn rewrite(&mut self, poisons: bool) -> Result<()> {
        let (mut contents, set_bits) =
            (self.read(0, self.bytes())?, black_box(if poisons { POISON } else { 0 }));
        contents.iter_mut().for_each(|byte| *byte |= set_bits);
        self.write(0, &contents)
    }
}
