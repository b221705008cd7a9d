//! Guessing one argument of a manifest from a kernel's parameter.

use crate::init::macros::has_any;
use crate::kernel::files::Unit;
use crate::kernel::layout::{self, Meaning};
use crate::kernel::operands::{self, Handle};
use crate::manifest::element::Element;
use crate::manifest::field::{Layout, Member};
use common::cl::Context;
use common::cl::signature::{Parameter, Space};
use regex_lite::Regex;

/// Words in the names of whole numbers that are no sizes, with a value that is safe for them.
const SMALL_VALUES: [(&[&str], &str); 2] =
    [(&["off", "start", "begin", "first", "pad"], "0"), (&["iter", "step", "repeat", "radius", "inc"], "1")];

/// The size `n`, the length of every buffer, and the value of most whole numbers.
pub struct Guess {
    pub size: &'static str,
    pub length: &'static str,
    pub number: &'static str,
}

pub enum Type {
    Numbers(Element),
    Struct(Layout),
    /// With its dimensions and the type of a pixel.
    Image(usize, &'static str),
    Sampler,
    /// So many bytes, of a type such as a union.
    Opaque(usize),
}

pub fn quoted(text: &str) -> String {
    common::serde_json::Value::from(text).to_string()
}

/// The function that reads or writes an image says what its pixels are.
fn pixel(name: &str, source: &str) -> &'static str {
    let suffix = |image: &str| {
        let found = Regex::new(&format!(r"\b(?:read|write)_image(f|h|i|ui)\s*\(\s*{image}\b"))
            .ok()?
            .captures(source)?;
        Some(found[1].to_owned())
    };
    match suffix(name).or_else(|| suffix(r"\w+")).as_deref() {
        Some("ui") => "uchar4",
        Some("i") => "int4",
        Some("h") => "half4",
        _ => "float4",
    }
}

impl Type {
    pub fn of(parameter: &Parameter, context: &Context, unit: &Unit) -> Self {
        match operands::handle(parameter) {
            Some(Handle::Image(sides)) => return Self::Image(sides, pixel(&parameter.name, &unit.text)),
            Some(_) => return Self::Sampler,
            None => {}
        }
        match layout::meaning(context, unit, &parameter.type_name) {
            Meaning::Numbers(element) => Self::Numbers(element),
            Meaning::Opaque(bytes) => layout::of(context, unit, &parameter.type_name)
                .ok()
                .flatten()
                .map_or(Self::Opaque(bytes), Self::Struct),
            Meaning::Unknown => Self::Opaque(4),
        }
    }
}

/// The key that fills these numbers.
fn contents(name: &str, element: Element, is_value: bool, guess: &Guess) -> String {
    let (is_float, is_small) = (element.scalar.is_float(), element.scalar.bytes < 4);
    let small = SMALL_VALUES.iter().find(|(words, _)| has_any(name, words)).map(|found| found.1);
    match is_value {
        true if is_float => "value = 0.5".into(),
        true => format!(
            "value = {}",
            small.or(is_small.then_some("1")).map_or(quoted(guess.number), str::to_owned)
        ),
        false if is_float => "range = [0, 1]".into(),
        false if is_small => "range = [0, 32]".into(),
        false => "range = [0, \"n\"]".into(),
    }
}

pub fn line(parameter: &Parameter, own: &Type, guess: &Guess) -> String {
    let (name, is_value) = (&parameter.name, parameter.space == Space::Private);
    let (access, length) = match parameter.space {
        Space::Local => ("local", "1024"),
        // Constant memory may be as small as 64 KiB.
        Space::Constant => ("in", if matches!(own, Type::Struct(_)) { "16" } else { "1024" }),
        _ => (if parameter.is_const { "in" } else { "both" }, guess.length),
    };
    let keys = |length: &str, contents: String| match parameter.space {
        Space::Private => contents,
        Space::Local => format!("access = \"local\", length = {}", quoted(length)),
        _ => format!("access = \"{access}\", length = {}, {contents}", quoted(length)),
    };
    let (type_name, keys, note) = match own {
        Type::Numbers(element) => {
            (element.to_string(), keys(length, contents(name, *element, is_value, guess)), "")
        }
        Type::Struct(layout) => {
            let field = |Member { path, element, .. }: &Member| {
                format!(
                    "        {{ name = {}, {} }},\n",
                    quoted(path),
                    contents(path, *element, is_value, guess)
                )
            };
            let fields = format!("fields = [\n{}    ]", layout.members.iter().map(field).collect::<String>());
            (parameter.type_name.clone(), keys(length, fields), "")
        }
        Type::Image(sides, pixel) => {
            let access = if parameter.is_const { "in" } else { "out" };
            (
                pixel.to_string(),
                format!("access = \"{access}\", image = [{}]", vec!["\"n\""; *sides].join(", ")),
                "",
            )
        }
        Type::Sampler => {
            ("sampler_t".into(), "addressing = \"clamp_to_edge\", filter = \"nearest\"".into(), "")
        }
        Type::Opaque(bytes) => {
            let zeros = if is_value {
                format!("value = [{}]", vec!["0"; *bytes].join(", "))
            } else {
                "value = 0".into()
            };
            ("uchar".into(), keys(&format!("{bytes} * {length}"), zeros), parameter.type_name.as_str())
        }
    };
    let note = if note.is_empty() { String::new() } else { format!("  # the bytes of {note}") };
    format!("    {{ name = {}, type = {}, {keys} }},{note}\n", quoted(name), quoted(&type_name))
}
