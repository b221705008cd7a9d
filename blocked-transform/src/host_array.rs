//! The host's end of a transfer.

use crate::problem::Complex;
use anyhow::Result;
use common::cl::{Context, Mapped};

const PAGE_BYTES: usize = 4096;

pub enum HostArray {
    /// The values start at `first`, on a page, since drivers copy more slowly to any other address.
    Ordinary {
        padded: Vec<Complex>,
        first: usize,
    },
    Pinned(Mapped<Complex>),
}

impl HostArray {
    pub fn new(context: &Context, length: usize, pinned: bool) -> Result<Self> {
        if pinned {
            context.mapped(length, &context.queue).map(Self::Pinned)
        } else {
            let mut padded = vec![[0.0; 2]; length + PAGE_BYTES / size_of::<Complex>()];
            let first = padded.as_ptr().addr().wrapping_neg() % PAGE_BYTES / size_of::<Complex>();
            padded.truncate(first + length);
            Ok(Self::Ordinary { padded, first })
        }
    }

    pub fn values(&self) -> &[Complex] {
        match self {
            Self::Ordinary { padded, first } => &padded[*first..],
            Self::Pinned(mapped) => mapped.values(),
        }
    }

    pub fn values_mut(&mut self) -> &mut [Complex] {
        match self {
            Self::Ordinary { padded, first } => &mut padded[*first..],
            Self::Pinned(mapped) => mapped.values_mut(),
        }
    }
}
