//! A buffer or another argument, as it comes out for some sizes and knobs.

use crate::manifest::contents::Contents;
use crate::manifest::element::Element;
use crate::manifest::field::Field;
use anyhow::Result;
use common::cl::image::{ImageFormat, Sampling};
use std::borrow::Cow;

pub use crate::manifest::syntax::Access;

#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub name: &'static str,
    /// `None` for a value or a sampler.
    pub access: Option<Access>,
    /// With its sides.
    pub image: Option<(ImageFormat, Vec<usize>)>,
    pub sampling: Option<Sampling>,
    pub bytes: usize,
    /// The bytes of one element or struct.
    pub stride: usize,
    /// None for a struct that no compiler has laid out yet.
    pub fields: Vec<Field>,
    /// These three are positions of other arguments: the one whose start it shares, the one that counts its valid
    /// elements, and the one whose order it follows. That is itself if it may come in any order.
    pub copy_of: Option<usize>,
    pub count: Option<usize>,
    pub order: Option<usize>,
}

impl Argument {
    /// An image counts as one.
    pub fn is_buffer(&self) -> bool {
        !matches!(self.access, None | Some(Access::Local))
    }

    pub fn is_output(&self) -> bool {
        matches!(self.access, Some(Access::Out | Access::Both))
    }

    pub fn is_seeded(&self) -> bool {
        self.fields.iter().any(|field| field.contents.is_seeded())
    }

    pub fn has_start(&self) -> bool {
        self.copy_of.is_some() || self.fields.iter().any(|field| field.contents != Contents::Nothing)
    }

    pub fn length(&self) -> usize {
        self.bytes / self.stride
    }

    /// Its type, unless it is a struct.
    pub fn element(&self) -> Option<Element> {
        self.fields.first().filter(|field| field.member.path.is_empty()).map(|field| field.member.element)
    }

    /// Whether some of a struct's bytes belong to no field.
    pub fn has_padding(&self) -> bool {
        let used = |field: &Field| field.member.slots.len() * field.member.element.bytes();
        self.fields.iter().map(used).sum::<usize>() < self.stride
    }

    /// Where each of a field's elements starts.
    pub fn offsets<'a>(&self, field: &'a Field) -> impl Iterator<Item = usize> + use<'a> {
        (0..self.bytes)
            .step_by(self.stride)
            .flat_map(|start| field.member.slots.iter().map(move |slot| start + slot.0))
    }

    /// One field's numbers, side by side.
    pub fn gather<'a>(&self, field: &Field, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if self.element().is_some() {
            return bytes.into();
        }
        let size = field.member.element.bytes();
        self.offsets(field).flat_map(|offset| &bytes[offset..][..size]).copied().collect()
    }

    /// Its bytes at the start, if it has any of its own. Each `stream` gives other seeded values.
    pub fn start(&self, stream: u64) -> Result<Option<Vec<u8>>> {
        let mut whole = None;
        for (index, field) in (0u64..).zip(&self.fields) {
            let (element, each) = (field.member.element, field.member.numbers());
            let Some(own) =
                field.contents.bytes(element, self.length() * each, each, stream + (index << 32))?
            else {
                continue;
            };
            if self.element().is_some() {
                return Ok(Some(own));
            }
            let whole = whole.get_or_insert_with(|| vec![0; self.bytes]);
            for (offset, bytes) in self.offsets(field).zip(own.chunks(element.bytes())) {
                whole[offset..][..bytes.len()].copy_from_slice(bytes);
            }
        }
        Ok(whole)
    }
}
