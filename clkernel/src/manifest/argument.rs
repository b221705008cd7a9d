//! A kernel's arguments: as a manifest declares them, and as they come out for some sizes and knobs.

use crate::manifest::element::{Element, SCALARS};
use crate::manifest::expression::{Expression, Number, Place, Scope};
use crate::manifest::npy::{self, Array};
use crate::manifest::syntax::{self, Any, Text};
use anyhow::Result;
use common::check::generic::scramble;
use rayon::prelude::*;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use toml::Spanned;

pub use syntax::Access;

/// Finds the line of a span of the manifest.
pub type Locate<'a> = &'a dyn Fn(Range<usize>) -> Place;

pub struct Declaration {
    /// Guards and checks keep a name for as long as the process lives.
    pub name: &'static str,
    pub place: Place,
    pub element: Element,
    /// `None` for a value.
    pub access: Option<Access>,
    length: Option<Expression>,
    value: Vec<Expression>,
    range: Vec<Expression>,
    pub file: Option<Arc<Array>>,
    pub expected: Option<Arc<Array>>,
    tolerance: f64,
    scale: Option<f64>,
    is_partial: bool,
}

/// What an argument holds at the start.
#[derive(Clone, Debug, PartialEq)]
pub enum Contents {
    Nothing,
    /// These bytes, over and over.
    Repeated(Vec<u8>),
    /// From the first, up to the second.
    Seeded([Number; 2]),
    Stored(Arc<Array>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub name: &'static str,
    pub element: Element,
    pub access: Option<Access>,
    pub bytes: usize,
    pub contents: Contents,
    pub tolerance: f64,
    /// The least magnitude that an error is measured against, if the manifest gives one.
    pub scale: Option<f64>,
    /// Whether the reference may leave most of it alone.
    pub is_partial: bool,
}

pub(super) fn tolerance(given: Option<&Spanned<f64>>, locate: Locate) -> Result<Option<f64>> {
    let Some(given) = given else { return Ok(None) };
    let value = *given.get_ref();
    locate(given.span()).require(
        value.is_finite() && value >= 0.0,
        || "a tolerance or a scale is a number from 0 up, such as 1e-4",
    )?;
    Ok(Some(value))
}

/// Which keys go together.
fn check_keys(written: &syntax::Argument, place: &Place) -> Result<()> {
    let (name, access) = (&written.name, written.access);
    let fills = [written.value.is_some(), written.range.is_some(), written.file.is_some()];
    let fill_count = fills.iter().filter(|&&is_given| is_given).count();
    let is_judged = written.expected.is_some()
        || written.tolerance.is_some()
        || written.scale.is_some()
        || written.partial;
    let problem = match access {
        None if !fills[0] || fill_count > 1 || written.length.is_some() => {
            "needs a value alone, or else an access: in, out, both or local"
        }
        None | Some(Access::In | Access::Local) if is_judged => {
            "is no output, so it cannot have expected, tolerance, scale or partial"
        }
        Some(Access::Out) if fill_count > 0 => {
            "starts poisoned, since it is out; to give it a start, make it both"
        }
        Some(Access::Local) if fill_count > 0 => "is local memory, which cannot be filled",
        Some(_) if fill_count > 1 => "can have only one of value, range and file",
        Some(_) if written.length.is_none() && !fills[2] && written.expected.is_none() => {
            "needs a length, in elements"
        }
        _ => return Ok(()),
    };
    Err(place.error(format!("{name} {problem}")))
}

impl Declaration {
    /// `float_tolerance` is the reference's, and files lie in `folder`.
    pub(super) fn new(
        written: &Spanned<syntax::Argument>,
        float_tolerance: Option<f64>,
        folder: &Path,
        locate: Locate,
    ) -> Result<Self> {
        let (place, written) = (locate(written.span()), written.get_ref());
        let element = Element::named(written.type_name.get_ref()).ok_or_else(|| {
            let (name, known) = (written.type_name.get_ref(), SCALARS.map(|scalar| scalar.name).join(", "));
            locate(written.type_name.span())
                .error(format!("no type is called {name:?}; choose from {known}, or a vector such as float4"))
        })?;
        check_keys(written, &place)?;
        let list = |given: &Option<Any>| {
            given.iter().try_fold(Vec::new(), |_, any| Expression::list(any.get_ref(), &locate(any.span())))
        };
        let array = |name: &Text| {
            let path = folder.join(name.get_ref());
            let array = npy::read(&path, element.scalar).map(Arc::new);
            array.map_err(|error| {
                locate(name.span()).error(format!("cannot use {}: {error:#}", path.display()))
            })
        };
        let (value, range) = (list(&written.value)?, list(&written.range)?);
        place
            .require(written.range.is_none() || range.len() == 2, || "a range has two ends, as in [-1, 1]")?;
        place.require(written.value.is_none() || !value.is_empty(), || "a value cannot be an empty list")?;
        let usual = float_tolerance
            .filter(|_| element.scalar.is_float())
            .unwrap_or(element.scalar.default_tolerance());
        Ok(Self {
            name: written.name.clone().leak(),
            element,
            access: written.access,
            length: written
                .length
                .as_ref()
                .map(|any| Expression::new(any.get_ref(), locate(any.span())))
                .transpose()?,
            value,
            range,
            file: written.file.as_ref().map(array).transpose()?,
            expected: written.expected.as_ref().map(array).transpose()?,
            tolerance: tolerance(written.tolerance.as_ref(), locate)?.unwrap_or(usual),
            scale: tolerance(written.scale.as_ref(), locate)?,
            is_partial: written.partial,
            place,
        })
    }

    pub fn is_output(&self) -> bool {
        matches!(self.access, Some(Access::Out | Access::Both))
    }

    pub fn is_seeded(&self) -> bool {
        matches!(self.access, Some(Access::In | Access::Both)) && self.value.is_empty() && self.file.is_none()
    }

    /// `inset` is 1 for the end of a range, which is left out of it.
    fn fitting(&self, expression: &Expression, inset: i64, scope: &Scope) -> Result<Number> {
        let (number, scalar) = (expression.number(scope)?, self.element.scalar);
        let last = if let Number::Whole(whole) = number {
            Number::Whole(whole.saturating_sub(inset))
        } else {
            number
        };
        let problem = || {
            expression.error(format!(
                "{} does not fit {}'s type, {}; use another type or size",
                number.real(),
                self.name,
                scalar.name
            ))
        };
        scalar.holds(last).then_some(number).ok_or_else(problem)
    }

    fn contents(&self, scope: &Scope) -> Result<Contents> {
        let (scalar, width) = (self.element.scalar, self.element.width);
        if !self.value.is_empty() {
            let mut numbers =
                self.value.iter().map(|value| self.fitting(value, 0, scope)).collect::<Result<Vec<_>>>()?;
            // A longer list of scalars stands for a struct.
            let fits = width == 1 || [1, width].contains(&numbers.len());
            self.place.require(fits, || format!("{} takes one value, or {width}", self.name))?;
            numbers.resize(numbers.len().max(self.element.lanes()), numbers[0]);
            let bytes =
                numbers.into_iter().flat_map(|number| scalar.encode(number).into_iter().take(scalar.bytes));
            return Ok(Contents::Repeated(bytes.collect()));
        }
        Ok(match (&self.file, &self.range[..]) {
            (Some(array), _) => Contents::Stored(Arc::clone(array)),
            (_, [least, end]) => {
                let ends = [self.fitting(least, 0, scope)?, self.fitting(end, 1, scope)?];
                self.place.require(
                    ends[0].real() < ends[1].real(),
                    || "a range's end is left out of it, and must lie above its start",
                )?;
                Contents::Seeded(ends)
            }
            _ if !self.is_seeded() => Contents::Nothing,
            _ => Contents::Seeded(if scalar.is_float() { [-1, 1] } else { [0, 100] }.map(Number::Whole)),
        })
    }

    pub fn resolve(&self, scope: &Scope) -> Result<Argument> {
        let (contents, mut arrays) = (self.contents(scope)?, self.file.iter().chain(&self.expected));
        let bytes = match (&self.length, &contents) {
            (Some(length), _) => {
                let bytes = length
                    .at_least(1, scope)?
                    .checked_mul(self.element.bytes())
                    .filter(|&bytes| bytes < 1 << 62);
                bytes.ok_or_else(|| length.error("its bytes overflow 64 bits; use smaller sizes"))?
            }
            (None, Contents::Repeated(bytes)) if self.access.is_none() => bytes.len(),
            _ => arrays
                .clone()
                .next()
                .map_or(0, |array| array.bytes.len())
                .max(1)
                .next_multiple_of(self.element.bytes()),
        };
        if let Some(array) = arrays.find(|array| array.bytes.len() != bytes) {
            let [held, needed] = [array.bytes.len(), bytes].map(|bytes| bytes / self.element.scalar.bytes);
            return Err(self.place.error(format!(
                "{} has {needed} numbers, and its file has {held}; change one of them",
                self.name
            )));
        }
        Ok(Argument {
            name: self.name,
            element: self.element,
            access: self.access,
            bytes,
            contents,
            tolerance: self.tolerance,
            scale: self.scale,
            is_partial: self.is_partial,
        })
    }
}

impl Argument {
    pub fn is_buffer(&self) -> bool {
        matches!(self.access, Some(Access::In | Access::Out | Access::Both))
    }

    pub fn is_output(&self) -> bool {
        matches!(self.access, Some(Access::Out | Access::Both))
    }

    /// Its bytes at the start, if it has any. Each `stream` gives other seeded values.
    pub fn start(&self, stream: u64) -> Option<Vec<u8>> {
        let scalar = self.element.scalar;
        let [least, end] = match &self.contents {
            Contents::Nothing => return None,
            Contents::Repeated(bytes) => {
                return Some(bytes.iter().copied().cycle().take(self.bytes).collect());
            }
            Contents::Stored(array) => return Some(array.bytes.clone()),
            Contents::Seeded(ends) => *ends,
        };
        let (first, mut bytes) = (scramble(stream), vec![0; self.bytes]);
        bytes.par_chunks_mut(scalar.bytes).enumerate().with_min_len(1 << 14).for_each(|(index, bytes)| {
            let draw = scramble(scramble(first.wrapping_add(index as u64)));
            let encoded = match (least, end) {
                (Number::Whole(least), Number::Whole(end)) if !scalar.is_float() => {
                    let offset = (u128::from(draw) * u128::from(end.abs_diff(least))) >> 64;
                    scalar.encode(Number::Whole(least.wrapping_add(offset as i64)))
                }
                _ => {
                    let share = draw as f64 / 2f64.powi(64);
                    let encoded =
                        scalar.encode(Number::Real((1.0 - share) * least.real() + share * end.real()));
                    // Rounding may reach the end, which a kernel could take for an index.
                    if scalar.real(&encoded) < end.real() { encoded } else { scalar.encode(least) }
                }
            };
            bytes.copy_from_slice(&encoded[..scalar.bytes]);
        });
        Some(bytes)
    }
}
