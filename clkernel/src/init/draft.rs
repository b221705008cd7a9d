//! Guessing a manifest from a kernel's signature and text.

use crate::init::macros::{Macros, has_any, knob_value};
use crate::kernel::signature::Meaning;
use crate::manifest::element::Element;
use anyhow::Result;
use common::cl::signature::{Parameter, Signature, Space};
use regex_lite::Regex;
use std::path::Path;

/// Words in the names of whole numbers that are no sizes, with a value that is safe for them.
const SMALL_VALUES: [(&[&str], &str); 2] =
    [(&["off", "start", "begin", "first", "pad"], "0"), (&["iter", "step", "repeat", "radius", "inc"], "1")];
/// Words in the names of macros that give a work-group's side.
const GROUP_WORDS: [&str; 5] = ["block", "group", "local", "wg", "tile"];

/// The size `n`, the length of every buffer, and the value of most whole numbers.
pub struct Guess {
    size: &'static str,
    length: &'static str,
    number: &'static str,
}

pub struct Draft {
    kernel: String,
    others: Vec<String>,
    signature: Signature,
    meanings: Vec<Meaning>,
    macros: Macros,
    sides: usize,
    uses_groups: bool,
    /// Each work-item seems to touch only its own element.
    is_flat: bool,
}

fn quoted(text: &str) -> String {
    common::serde_json::Value::from(text).to_string()
}

impl Draft {
    pub fn new(
        kernel: &str,
        all: &[String],
        source: &str,
        signature: Signature,
        meanings: Vec<Meaning>,
        macros: Macros,
    ) -> Result<Self> {
        let code = Regex::new(r"(?s)/\*.*?\*/|//[^\n]*")?.replace_all(source, "");
        let start = Regex::new(&format!(r"\b{}\s*\(", regex_lite::escape(kernel)))?
            .find(&code)
            .map_or(0, |found| found.end());
        let next = Regex::new(r"\b(__)?kernel\b")?
            .find(&code[start..])
            .map_or(code.len(), |found| start + found.start());
        // Helpers and macros may do the indexing, unless the file has other kernels to confuse that.
        let body = if all.len() > 1 { &code[start..next] } else { &code };
        let sides = Regex::new(r"get_\w+\s*\(\s*([12])\s*\)")?
            .captures_iter(body)
            .filter_map(|found| found[1].parse::<usize>().ok())
            .max();
        let is_integer = |&(parameter, meaning): &(&Parameter, &Meaning)| {
            parameter.space == Space::Private
                && matches!(meaning, Meaning::Numbers(element) if !element.scalar.is_float())
        };
        let integers = signature.parameters.iter().zip(&meanings).filter(is_integer).count();
        let is_intricate =
            Regex::new(r"\b(for|while)\b|\[[^\]]*[*<]|\bvload|\b(u?int|size_t|u?long)\b[^;()]*=[^;]*[*<]")?
                .is_match(body);
        Ok(Self {
            kernel: kernel.into(),
            others: all.iter().filter(|other| *other != kernel).cloned().collect(),
            sides: sides.map_or(1, |last| last + 1),
            uses_groups: Regex::new(r"get_(local|group|num)|barrier")?.is_match(body),
            is_flat: sides.is_none() && integers <= 1 && !is_intricate,
            signature,
            meanings,
            macros,
        })
    }

    /// The likeliest first, and then ever roomier ones.
    pub fn guesses(&self) -> Vec<Guess> {
        let guess = |size, length, number| Guess { size, length, number };
        let flat = self.is_flat.then(|| guess("2^20", "n", "n"));
        let square = (self.sides < 3).then(|| guess("256", "n * n", "n"));
        let roomy = [guess("64", "n * n * n", "n"), guess("32", "2^22", "n"), guess("32", "2^22", "1")];
        flat.into_iter().chain(square).chain(roomy).collect()
    }

    fn argument(parameter: &Parameter, meaning: Meaning, guess: &Guess) -> String {
        let floats =
            Element::named("float").filter(|_| matches!(meaning, Meaning::Opaque(bytes) if bytes % 4 == 0));
        let (element, count, note) = match meaning {
            Meaning::Numbers(element) => (Some(element), 1, String::new()),
            Meaning::Opaque(bytes) => (
                floats,
                if floats.is_some() { bytes / 4 } else { bytes },
                format!("  # {}", parameter.type_name),
            ),
            Meaning::Unknown => (None, 4, format!("  # {}", parameter.type_name)),
        };
        let (is_float, is_small) =
            element.map_or((false, true), |element| (element.scalar.is_float(), element.scalar.bytes < 4));
        let scaled =
            |length: &str| quoted(&if count > 1 { format!("{count} * {length}") } else { length.into() });
        let range = if is_float {
            "[0, 1]"
        } else if is_small {
            "[0, 32]"
        } else {
            "[0, \"n\"]"
        };
        let small =
            SMALL_VALUES.iter().find(|(words, _)| has_any(&parameter.name, words)).map(|found| found.1);
        let rest = match parameter.space {
            Space::Private if count > 1 => format!("value = [{}]", vec!["0"; count].join(", ")),
            Space::Private if is_float => "value = 0.5".into(),
            Space::Private => format!(
                "value = {}",
                small.or(is_small.then_some("1")).map_or(quoted(guess.number), str::to_owned)
            ),
            Space::Local => format!("access = \"local\", length = {}", scaled("1024")),
            // Constant memory may be as small as 64 KiB.
            Space::Constant => format!("access = \"in\", length = {}, range = {range}", scaled("1024")),
            Space::Global => {
                let access = if parameter.is_const { "in" } else { "both" };
                format!("access = \"{access}\", length = {}, range = {range}", scaled(guess.length))
            }
        };
        let type_name = element.map_or("uchar".into(), |element| element.to_string());
        format!("    {{ name = {}, type = \"{type_name}\", {rest} }},{note}\n", quoted(&parameter.name))
    }

    fn local(&self) -> Option<Vec<String>> {
        if let Some(required) = self.signature.required_group {
            let sides =
                self.sides.max(required.iter().rposition(|&side| side > 1).map_or(1, |last| last + 1));
            return Some(required[..sides].iter().map(usize::to_string).collect());
        }
        let side = |axis: &str| {
            let named =
                self.macros.knobs.iter().filter(|name| has_any(name, &GROUP_WORDS) && knob_value(name) > 1);
            let own =
                named.clone().find(|name| name.to_lowercase().ends_with(axis)).or(named.into_iter().next());
            own.filter(|_| self.sides < 3)
                .map_or(["32", "8", "4"][self.sides - 1].into(), |name| quoted(name))
        };
        self.uses_groups.then(|| ["x", "y", "z"][..self.sides].iter().map(|axis| side(axis)).collect())
    }

    pub fn text(&self, file: &Path, guess: &Guess) -> String {
        let mut text = String::from(
            "# The sizes, lengths and values are guesses. A buffer that is only written is best made \"out\".\n",
        );
        text += &format!("kernel = {}", quoted(&self.kernel));
        text += &if self.others.is_empty() {
            "\n".into()
        } else {
            format!("  # the file also has {}\n", self.others.join(", "))
        };
        text += &format!("file = {}\n", quoted(&file.to_string_lossy()));
        let options = self.macros.for_manifest();
        if !options.is_empty() {
            text += &format!("options = {}\n", quoted(&options));
        }
        let local = self.local();
        let whole_groups = |side: &String| match side.parse::<usize>() {
            Ok(side) if 32 % side != 0 => quoted(&format!("round_up(n, {side})")),
            _ => quoted("n"),
        };
        let global: Vec<_> = local
            .as_ref()
            .map_or(vec![quoted("n"); self.sides], |sides| sides.iter().map(whole_groups).collect());
        text += &format!("global = [{}]\n", global.join(", "));
        text.extend(local.map(|sides| format!("local = [{}]\n", sides.join(", "))));
        text += "# bytes = \"...\"       # what one launch must move, and\n# operations = \"...\"  # compute, for its rate\narguments = [\n";
        text.extend(
            self.signature
                .parameters
                .iter()
                .zip(&self.meanings)
                .map(|(parameter, &meaning)| Self::argument(parameter, meaning, guess)),
        );
        text += &format!("]\n\n[sizes]\nn = {}\n", quoted(guess.size));
        if !self.macros.knobs.is_empty() {
            text += "\n[knobs]\n";
            text.extend(self.macros.knobs.iter().map(|name| format!("{name} = [{}]\n", knob_value(name))));
        }
        text + "\n# There is no rate without a plain kernel to check against. A copy from before your edits will do.\n\
                # [reference]\n# file = \"reference.cl\"\n"
    }
}
