//! What a kernel expects of its build: the user's options, and guesses at the macros that those leave out.

use crate::kernel::layout::without_comments;
use crate::manifest::problem::split_options;
use anyhow::Result;
use regex_lite::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// Words in the names of macros that are safest at 1, and of types that hold whole numbers.
const UNIT_WORDS: [&str; 7] = ["tile_size_", "unroll", "vector", "wpt", "per_", "use_", "factor"];
const INTEGER_WORDS: [&str; 3] = ["idx", "index", "int_"];

pub struct Macros {
    pub include_folders: Vec<PathBuf>,
    given: Vec<String>,
    /// As `-D` takes them. Each chooses a branch that defines something, as `SINGLE_PRECISION` may a type.
    switches: BTreeSet<String>,
    types: BTreeSet<String>,
    /// Each with its guessed value.
    pub knobs: BTreeMap<String, usize>,
    /// Those of the source, which may say what a macro should be.
    comments: String,
}

pub fn has_any(name: &str, words: &[&str]) -> bool {
    words.iter().any(|word| name.to_lowercase().contains(word))
}

impl Macros {
    /// The folders get whole paths, since the manifest may be saved anywhere.
    pub fn given(options: &str) -> Result<Self> {
        let (include_folders, given) = split_options(options, &std::env::current_dir()?);
        Ok(Self {
            include_folders,
            given,
            switches: BTreeSet::new(),
            types: BTreeSet::new(),
            knobs: BTreeMap::new(),
            comments: String::new(),
        })
    }

    pub fn read_comments(&mut self, source: &str) -> Result<()> {
        self.comments = Regex::new(r"(?s)/\*.*?\*/|//[^\n]*")?
            .find_iter(source)
            .map(|found| format!("{}\n", found.as_str()))
            .collect();
        Ok(())
    }

    /// From a comment such as `It assumes that tile_x = 4`, `-DTILE=4` or `#define TILE 4`.
    fn value_in_comments(&self, name: &str) -> Option<usize> {
        let statement = Regex::new(&format!(r"(?:\b|-D){name}(?:[ \t]*(?:==?|:)|[ \t]+(?:is|of|(?:must|should) be|(?:is )?set to)?)[ \t]*(\d+)\b")).ok()?;
        statement.captures(&self.comments)?[1].parse().ok()
    }

    fn add_knob(&mut self, name: &str) -> bool {
        let value = self.value_in_comments(name).unwrap_or(if has_any(name, &UNIT_WORDS) { 1 } else { 16 });
        self.knobs.insert(name.into(), value).is_none()
    }

    /// Adds those whose absence the source answers with `#error`.
    pub fn add_demanded(&mut self, source: &str) -> Result<()> {
        let demand = Regex::new(r"#\s*(?:ifndef\s+|if\s*!\s*defined[\s(]+)(\w+)[\s)]*#\s*error")?;
        for found in demand.captures_iter(source) {
            let name = &found[1];
            let names_it = |word: &String| word.trim_start_matches("-D").split('=').next() == Some(name);
            // An extension is the device's to define.
            if !self.given.iter().any(names_it) && !name.starts_with("cl_") {
                match has_any(name, &["type"]) {
                    true => self.types.insert(name.into()),
                    false => self.add_knob(name),
                };
            }
        }
        Ok(())
    }

    /// Chooses a branch of the source that defines one of these names. This and the next two say whether they added anything.
    pub fn add_switch(&mut self, names: &[String], source: &str) -> Result<bool> {
        let condition =
            Regex::new(r"^\s*(?:ifdef|if|elif)\b\s*(?:defined)?[\s(]*([A-Z]\w*)[ )]*(?:==\s*(\d+))?")?;
        let definition = Regex::new(r"#\s*define\s+(\w+)|\btypedef\b[^;]*\b(\w+)\s*;")?;
        let code = without_comments(source)?;
        let mut starts: Vec<_> = Regex::new(r"#\s*(?:if|elif|else|endif)")?
            .find_iter(&code)
            .map(|found| found.start() + 1)
            .collect();
        starts.push(code.len());
        let defines_one = |branch: &&str| {
            let mut defined =
                definition.captures_iter(branch).filter_map(|found| found.get(1).or(found.get(2)));
            defined.any(|own| names.iter().any(|name| name == own.as_str()))
        };
        let branches = starts.windows(2).map(|ends| &code[ends[0]..ends[1]]).filter(defines_one);
        // Every device has floats.
        let best = (branches.filter_map(|branch| Some((branch, condition.captures(branch)?))))
            .min_by_key(|(branch, _)| has_any(branch, &["half", "double"]));
        Ok(best.is_some_and(|(_, found)| {
            self.switches.insert(format!(
                "{}={}",
                &found[1],
                found.get(2).map_or("1", |value| value.as_str())
            ))
        }))
    }

    pub fn add_types(&mut self, names: Vec<String>) -> bool {
        names.into_iter().fold(false, |is_new, name| self.types.insert(name) | is_new)
    }

    /// A name that is used as a variable is more likely a typo than a macro.
    pub fn add_knobs(&mut self, mut names: Vec<String>, source: &str) -> bool {
        let code = without_comments(source).unwrap_or_default();
        names.retain(|name| {
            let looks_like_one =
                *name == name.to_uppercase() || name.contains('_') || self.value_in_comments(name).is_some();
            looks_like_one && !code.contains(&format!("{name} = "))
        });
        names.iter().fold(false, |is_new, name| self.add_knob(name) | is_new)
    }

    pub fn guessed(&self) -> Vec<&str> {
        self.switches.iter().chain(&self.types).chain(self.knobs.keys()).map(String::as_str).collect()
    }

    fn options_with(&self, more: impl Iterator<Item = String>) -> String {
        let types = self
            .types
            .iter()
            .map(|name| format!("-D{name}={}", if has_any(name, &INTEGER_WORDS) { "int" } else { "float" }));
        let switches = self.switches.iter().map(|switch| format!("-D{switch}"));
        self.given.iter().cloned().chain(switches).chain(types).chain(more).collect::<Vec<_>>().join(" ")
    }

    pub fn for_compiler(&self) -> String {
        self.options_with(self.knobs.iter().map(|(name, value)| format!("-D{name}={value}")))
    }

    /// The knobs have a table of their own there.
    pub fn for_manifest(&self) -> String {
        self.options_with(self.include_folders.iter().map(|folder| format!("-I{}", folder.display())))
    }
}
