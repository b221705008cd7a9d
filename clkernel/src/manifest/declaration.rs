//! A buffer or another argument, as a manifest declares it.

use crate::manifest::argument::{Access, Argument};
use crate::manifest::contents::Contents;
use crate::manifest::element::{Class, Element};
use crate::manifest::expression::{Expression, Locate, Place, Scope};
use crate::manifest::field::{Field, Keys, Layout, Member};
use crate::manifest::npy::{self, Array};
use crate::manifest::syntax::{self, Text};
use crate::manifest::tolerance::Tolerance;
use anyhow::Result;
use common::cl::image::{Addressing, Channel, ImageFormat, Sampling};
use std::path::Path;
use std::sync::Arc;
use toml::Spanned;

const SAMPLER: &str = "sampler_t";

pub struct Declaration {
    /// Guards and checks keep a name for as long as the process lives.
    pub name: &'static str,
    pub place: Place,
    pub type_name: String,
    /// `None` for a value or a sampler.
    pub access: Option<Access>,
    /// The sides of an image, or else the length.
    sides: Vec<Expression>,
    image: Option<ImageFormat>,
    sampling: Option<Sampling>,
    /// Its own, and then those of its fields, from the outermost.
    keys: Vec<Keys>,
    float_tolerance: Option<Tolerance>,
    pub file: Option<Arc<Array>>,
    pub expected: Option<Arc<Array>>,
    copy_of: Option<usize>,
    count: Option<usize>,
    order: Option<usize>,
}

/// Says which keys do not go together, if some do not.
fn clash(written: &syntax::Argument, keys: &[Keys]) -> Option<&'static str> {
    let starts = [keys.iter().any(Keys::fills), written.file.is_some(), written.copy_of.is_some()];
    let start_count = starts.iter().filter(|&&is_given| is_given).count();
    let is_listed = written.order.is_some() || written.count.is_some();
    let is_judged = is_listed || written.expected.is_some() || keys.iter().any(Keys::judges);
    let (is_image, is_sized) = (written.image.is_some(), written.length.is_some() || written.image.is_some());
    let is_plain = Element::named(written.type_name.get_ref()).is_some();
    if written.type_name.get_ref() == SAMPLER {
        let repeats = matches!(written.addressing, Some(Addressing::Repeat | Addressing::MirroredRepeat));
        return match () {
            _ if written.access.is_some() || is_sized || is_judged || start_count > 0 => {
                Some("is a sampler, so it takes only addressing, filter and normalized")
            }
            _ => {
                (repeats && !written.normalized).then_some("can repeat an image only with normalized = true")
            }
        };
    }
    Some(match written.access {
        _ if written.addressing.is_some() || written.filter.is_some() => {
            "is no sampler_t, so it has no addressing or filter"
        }
        _ if written.normalized && !is_image => "is no image, so it cannot be normalized",
        _ if is_plain && keys.len() > 1 => {
            "is no struct, so it has no fields; give it the struct's name as its type"
        }
        _ if !is_plain && (is_image || written.file.is_some() || written.expected.is_some()) => {
            "needs a type such as float or uchar4, since images and files hold plain numbers"
        }
        None if !starts[0]
            || start_count > 1
            || is_sized
            || keys.iter().any(|own| own.fills() && !own.has_value()) =>
        {
            "needs a value alone, or else an access: in, out, both, scratch or local"
        }
        None | Some(Access::In | Access::Scratch | Access::Local) if is_judged => {
            "is no output, so it cannot have expected, tolerance, scale, partial, order or count"
        }
        Some(Access::Out) if start_count > 0 => {
            "starts poisoned, since it is out; to give it a start, make it both"
        }
        Some(Access::Local) if start_count > 0 => "is local memory, which cannot be filled",
        Some(_) if start_count > 1 => "can have only one of value, range and file, or else copy_of",
        _ if is_image && (is_listed || written.length.is_some()) => {
            "is an image, so it has no length, order or count"
        }
        Some(Access::Local) if is_image => "is an image, which cannot lie in local memory",
        Some(_) if !is_sized && written.file.is_none() && written.expected.is_none() => {
            "needs a length, in elements"
        }
        _ => return None,
    })
}

fn image_format(element: Element, is_normalized: bool) -> Option<ImageFormat> {
    let channel = match (element.scalar.class, is_normalized) {
        (Class::Signed, false) => Channel::Signed,
        (Class::Signed, true) => Channel::SignedNormalized,
        (Class::Unsigned, false) => Channel::Unsigned,
        (Class::Unsigned, true) => Channel::UnsignedNormalized,
        (Class::Float, false) => Channel::Float,
        (Class::Float, true) => return None,
    };
    Some(ImageFormat { channel, channel_bytes: element.scalar.bytes, channels: element.width })
        .filter(|format| format.exists())
}

/// The position of the buffer with this name.
pub(super) fn position(names: &[&str], name: &str, place: &Place) -> Result<usize> {
    let found = names.iter().position(|own| *own == name);
    found.ok_or_else(|| place.error(format!("no buffer is called {name}; choose from {}", names.join(", "))))
}

impl Declaration {
    /// `names` are those of all the arguments, `float_tolerance` is the reference's, and files lie in `folder`.
    pub(super) fn new(
        written: &Spanned<syntax::Argument>,
        names: &[&str],
        float_tolerance: Option<Tolerance>,
        folder: &Path,
        locate: Locate,
    ) -> Result<Self> {
        let (place, written) = (locate(written.span()), written.get_ref());
        let (name, type_name) = (&written.name, written.type_name.get_ref().trim());
        let mut keys = vec![Keys::new(&written.as_field(), place.clone(), locate)?];
        for field in &written.fields {
            keys.push(Keys::new(field.get_ref(), locate(field.span()), locate)?);
        }
        keys[1..].sort_by_key(|own| own.path.len());
        if let Some(problem) = clash(written, &keys) {
            return Err(place.error(format!("{name} {problem}")));
        }
        let element = Element::named(type_name);
        let array = |name: &Option<Text>| {
            let Some((name, element)) = name.as_ref().zip(element) else { return Ok(None) };
            let path = folder.join(name.get_ref());
            let array = npy::read(&path, element.scalar).map(|array| Some(Arc::new(array)));
            array.map_err(|error| {
                locate(name.span()).error(format!("cannot use {}: {error:#}", path.display()))
            })
        };
        let other = |given: &Option<Text>| {
            given.as_ref().map(|own| position(names, own.get_ref(), &locate(own.span()))).transpose()
        };
        let image = element.filter(|_| written.image.is_some()).map(|element| {
            image_format(element, written.normalized).ok_or_else(|| {
                place.error("a pixel is 1, 2 or 4 numbers of up to 32 bits, and a normalized one has integers of 8 or 16")
            })
        });
        let sides = match (&written.image, &written.length) {
            (Some(sides), _) => Expression::list(sides.get_ref(), &locate(sides.span()))?,
            (_, length) => length
                .iter()
                .map(|any| Expression::new(any.get_ref(), locate(any.span())))
                .collect::<Result<_>>()?,
        };
        place.require(
            image.is_none() || (1..=3).contains(&sides.len()),
            || "an image has one to three sides",
        )?;
        let is_in_any_order = written.order.as_ref().is_some_and(|order| order.get_ref() == "any");
        Ok(Self {
            name: name.clone().leak(),
            type_name: type_name.into(),
            access: written.access,
            image: image.transpose()?,
            sampling: (type_name == SAMPLER).then(|| Sampling {
                is_normalized: written.normalized,
                addressing: written.addressing.unwrap_or_default(),
                filter: written.filter.unwrap_or_default(),
            }),
            file: array(&written.file)?,
            expected: array(&written.expected)?,
            copy_of: other(&written.copy_of)?,
            count: other(&written.count)?,
            order: if is_in_any_order {
                Some(position(names, name, &place)?)
            } else {
                other(&written.order)?
            },
            sides,
            keys,
            float_tolerance,
            place,
        })
    }

    pub fn is_output(&self) -> bool {
        matches!(self.access, Some(Access::Out | Access::Both))
    }

    /// Whether only a compiler knows its type.
    pub fn needs_layout(&self) -> bool {
        self.sampling.is_none() && Element::named(&self.type_name).is_none()
    }

    fn field(&self, member: &Member, length: usize, scope: &Scope) -> Result<Field> {
        let (name, scalar) = (member.name_in(self.name), member.element.scalar);
        let keys =
            || self.keys.iter().rev().filter(|keys| keys.path.is_empty() || member.is_within(&keys.path));
        let is_normalized = self.image.is_some_and(|own| {
            matches!(own.channel, Channel::SignedNormalized | Channel::UnsignedNormalized)
        });
        let range = match scalar.class {
            Class::Float => [-1, 1],
            class if is_normalized => [0, 1 << (8 * scalar.bytes - usize::from(class == Class::Signed))],
            _ => [0, 100],
        };
        let is_filled =
            matches!(self.access, Some(Access::In | Access::Both)) || self.keys.iter().any(Keys::fills);
        let contents = match (&self.file, keys().find(|keys| keys.fills())) {
            (Some(array), _) => Contents::Stored(Arc::clone(array)),
            (_, None) if self.access.is_none() => {
                return Err(self.place.error(format!("{name} has no value; give it one in fields")));
            }
            _ if !is_filled || self.copy_of.is_some() => Contents::Nothing,
            (_, keys) => keys.unwrap_or(&self.keys[0]).contents(
                &name,
                member,
                range,
                length.saturating_mul(member.numbers()),
                scope,
            )?,
        };
        // A struct's tolerance is meant for its floats.
        let applies = |keys: &&Keys| scalar.is_float() || keys.path == member.path;
        let given = keys()
            .filter(applies)
            .find_map(|keys| keys.tolerance)
            .or(self.float_tolerance.filter(|_| scalar.is_float()));
        Ok(Field {
            argument: self.name,
            member: member.clone(),
            contents,
            // Devices may round a float to either of two levels.
            tolerance: given.unwrap_or(Tolerance::Scaled(if is_normalized {
                1.0
            } else {
                scalar.default_tolerance()
            })),
            scale: keys().find_map(|keys| keys.scale),
            is_partial: self.count.is_some() || keys().any(|keys| keys.is_partial),
        })
    }

    fn check_field_names(&self, members: &[Member]) -> Result<()> {
        let is_unknown = |keys: &&Keys| !members.iter().any(|member| member.is_within(&keys.path));
        let Some(Keys { path, place, .. }) = self.keys[1..].iter().find(is_unknown) else { return Ok(()) };
        let known: Vec<_> = members.iter().map(|member| member.path.as_str()).collect();
        Err(place.error(format!("{} has no field {path}; choose from {}", self.type_name, known.join(", "))))
    }

    /// A struct without a layout has no fields, and one byte for each element.
    pub fn resolve(&self, layout: Option<&Layout>, scope: &Scope) -> Result<Argument> {
        let plain = Element::named(&self.type_name).map(Layout::of);
        let layout = plain.as_ref().or(layout);
        layout.map_or(Ok(()), |layout| self.check_field_names(&layout.members))?;
        let (stride, members) = layout.map_or((1, &[][..]), |layout| (layout.bytes, &layout.members));
        let sides = self.sides.iter().map(|side| side.at_least(1, scope)).collect::<Result<Vec<_>>>()?;
        let mut arrays = self.file.iter().chain(&self.expected);
        let mut bytes = match self.sides.first() {
            Some(first) => {
                let bytes = sides.iter().try_fold(stride, |bytes, &side| bytes.checked_mul(side));
                bytes
                    .filter(|&bytes| bytes < 1 << 62)
                    .ok_or_else(|| first.error("its bytes overflow 64 bits; use smaller sizes"))?
            }
            None => {
                arrays.clone().next().map_or(0, |array| array.bytes.len()).max(1).next_multiple_of(stride)
            }
        };
        let fields = members
            .iter()
            .map(|member| self.field(member, bytes / stride, scope))
            .collect::<Result<Vec<_>>>()?;
        // A list of plain values stands for a struct whose fields have one type.
        if let (None, Some(_), Contents::Repeated(list)) =
            (self.access, &plain, fields.first().map_or(&Contents::Nothing, |own| &own.contents))
        {
            bytes = list.len();
        }
        if let Some(array) = arrays.find(|array| array.bytes.len() != bytes) {
            let [held, needed] =
                [array.bytes.len(), bytes].map(|bytes| bytes / members[0].element.scalar.bytes);
            return Err(self.place.error(format!(
                "{} has {needed} numbers, and its file has {held}; change one of them",
                self.name
            )));
        }
        Ok(Argument {
            name: self.name,
            access: self.access,
            image: self.image.map(|format| (format, sides)),
            sampling: self.sampling,
            copy_of: self.copy_of,
            count: self.count,
            order: self.order,
            bytes,
            stride,
            fields,
        })
    }
}
