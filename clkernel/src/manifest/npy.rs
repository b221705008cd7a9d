//! NumPy's files.

use crate::manifest::element::{Class, Scalar};
use anyhow::{Context, Result, bail, ensure};
use common::base::digest;
use common::base::input::{self, MEGABYTE};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use std::path::Path;

const LARGEST_FILE: u64 = 16_000 * MEGABYTE;

/// The elements of a file, in C's order and this machine's order of bytes.
#[derive(Debug)]
pub struct Array {
    pub bytes: Vec<u8>,
    pub digest: String,
}

impl PartialEq for Array {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

/// From Fortran's order, in which the first index is the quickest.
fn transposed(bytes: &[u8], shape: &[u64], size: usize) -> Vec<u8> {
    let place = |mut index: usize| {
        shape.iter().rev().fold(0, |place, &side| {
            let own = index % side as usize;
            index /= side as usize;
            place * side as usize + own
        })
    };
    (0..bytes.len() / size).flat_map(|index| &bytes[place(index) * size..][..size]).copied().collect()
}

pub fn read(path: &Path, scalar: Scalar) -> Result<Array> {
    ensure!(std::fs::metadata(path)?.is_file(), "it is a folder, a pipe or a device; put a plain file there");
    let file = input::bytes(path, LARGEST_FILE)?;
    let mut data = &file[..];
    let header =
        NpyHeader::from_reader(&mut data).ok().context("it is no .npy file; write one with numpy.save")?;
    let (letter, word) = match scalar.class {
        Class::Signed => (TypeChar::Int, "int"),
        Class::Unsigned => (TypeChar::Uint, "uint"),
        Class::Float => (TypeChar::Float, "float"),
    };
    let stored = match header.dtype() {
        DType::Plain(stored) if stored.type_char() == letter && stored.num_bytes() == Some(scalar.bytes) => {
            stored
        }
        other => bail!(
            "it holds {}, and not {}; save it after .astype('{word}{}')",
            other.descr(),
            scalar.name,
            8 * scalar.bytes
        ),
    };
    let length = header.shape().iter().try_fold(scalar.bytes as u64, |bytes, &side| bytes.checked_mul(side));
    ensure!(length == Some(data.len() as u64), "its length is not what its header says; save it again");
    let mut bytes = if header.order() == Order::Fortran {
        transposed(data, header.shape(), scalar.bytes)
    } else {
        data.into()
    };
    if stored.endianness() == Endianness::Big {
        bytes.chunks_mut(scalar.bytes).for_each(<[u8]>::reverse);
    }
    Ok(Array { digest: digest::hex(&bytes), bytes })
}
