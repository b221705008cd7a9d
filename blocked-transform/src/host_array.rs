//! The host's end of a transfer.

use crate::problem::Complex;
use anyhow::Result;
use common::cl::{Context, Mapped};

pub enum HostArray {
    Ordinary(Vec<Complex>),
    Pinned(Mapped<Complex>),
}

impl HostArray {
    pub fn new(context: &Context, length: usize, pinned: bool) -> Result<Self> {
        if pinned {
            context.mapped(length, &context.queue).map(Self::Pinned)
        } else {
            Ok(Self::Ordinary(vec![[0.0; 2]; length]))
        }
    }

    pub fn values(&self) -> &[Complex] {
        match self {
            Self::Ordinary(values) => values,
            Self::Pinned(mapped) => mapped.values(),
        }
    }

    pub fn values_mut(&mut self) -> &mut [Complex] {
        match self {
            Self::Ordinary(values) => values,
            Self::Pinned(mapped) => mapped.values_mut(),
        }
    }
}
