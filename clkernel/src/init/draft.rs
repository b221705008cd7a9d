//! Guessing a manifest from a kernel's signature and text.

use crate::init::argument::{self, Guess, Type, quoted};
use crate::init::macros::{Macros, has_any};
use crate::kernel::layout::without_comments;
use anyhow::Result;
use common::cl::signature::{Parameter, Signature, Space};
use regex_lite::Regex;
use std::path::Path;

/// Words in the names of macros that give a work-group's side.
const GROUP_WORDS: [&str; 5] = ["block", "group", "local", "wg", "tile"];

pub struct Draft {
    kernel: String,
    others: Vec<String>,
    signature: Signature,
    types: Vec<Type>,
    macros: Macros,
    sides: usize,
    uses_groups: bool,
    /// Each work-item seems to touch only its own element.
    is_flat: bool,
}

impl Draft {
    pub fn new(
        kernel: &str,
        all: &[String],
        source: &str,
        signature: Signature,
        types: Vec<Type>,
        macros: Macros,
    ) -> Result<Self> {
        let code = without_comments(source)?;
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
        let is_integer = |&(parameter, own): &(&Parameter, &Type)| {
            parameter.space == Space::Private
                && matches!(own, Type::Numbers(element) if !element.scalar.is_float())
        };
        let integers = signature.parameters.iter().zip(&types).filter(is_integer).count();
        let is_intricate =
            Regex::new(r"\b(for|while)\b|\[[^\]]*[*<]|\bvload|\b(u?int|size_t|u?long)\b[^;()]*=[^;]*[*<]")?
                .is_match(body);
        Ok(Self {
            kernel: kernel.into(),
            others: all.iter().filter(|other| *other != kernel).cloned().collect(),
            sides: sides.map_or(1, |last| last + 1),
            uses_groups: Regex::new(r"get_(local|group|num)|barrier")?.is_match(body),
            is_flat: sides.is_none()
                && !types.iter().any(|own| matches!(own, Type::Image(..)))
                && integers <= 1
                && !is_intricate,
            signature,
            types,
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

    fn local(&self) -> Option<Vec<String>> {
        if let Some(required) = self.signature.required_group {
            let sides =
                self.sides.max(required.iter().rposition(|&side| side > 1).map_or(1, |last| last + 1));
            return Some(required[..sides].iter().map(usize::to_string).collect());
        }
        let side = |axis: &str| {
            let named = self
                .macros
                .knobs
                .iter()
                .filter(|&(name, &value)| has_any(name, &GROUP_WORDS) && value > 1)
                .map(|knob| knob.0);
            let own =
                named.clone().find(|name| name.to_lowercase().ends_with(axis)).or(named.into_iter().next());
            own.filter(|_| self.sides < 3)
                .map_or(["32", "8", "4"][self.sides - 1].into(), |name| quoted(name))
        };
        self.uses_groups.then(|| ["x", "y", "z"][..self.sides].iter().map(|axis| side(axis)).collect())
    }

    /// Says which guesses are the likeliest to be wrong.
    pub fn doubts(&self) -> String {
        let names = |is_value: bool| {
            let all = self.signature.parameters.iter().zip(&self.types);
            let counts = |own: &Type| match own {
                Type::Numbers(element) => !(is_value && element.scalar.is_float()),
                own => !matches!(own, Type::Sampler),
            };
            let own =
                all.filter(|(parameter, own)| (parameter.space == Space::Private) == is_value && counts(own));
            own.map(|(parameter, _)| parameter.name.as_str()).collect::<Vec<_>>().join(", ")
        };
        let parts = [("the length and range of", names(false)), ("the value of", names(true))];
        let parts = parts
            .iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(key, names)| format!("; {key} {names}"));
        format!("Fill in global{}.", parts.collect::<String>())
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
            Err(_) if self.macros.knobs.get(side.trim_matches('"')).is_some_and(|value| 32 % value != 0) => {
                quoted(&format!("round_up(n, {})", side.trim_matches('"')))
            }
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
                .zip(&self.types)
                .map(|(parameter, own)| argument::line(parameter, own, guess)),
        );
        text += &format!("]\n\n[sizes]\nn = {}\n", quoted(guess.size));
        if !self.macros.knobs.is_empty() {
            text += "\n[knobs]\n";
            text.extend(self.macros.knobs.iter().map(|(name, value)| format!("{name} = [{value}]\n")));
        }
        text + "\n# There is no rate without a plain kernel to check against. A copy from before your edits will do.\n\
                # [reference]\n# file = \"reference.cl\"\n"
    }
}
