//! What a kernel expects of its build: the user's options, and guesses at the macros that those leave out.

use crate::manifest::problem::split_options;
use anyhow::Result;
use regex_lite::Regex;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// Words in the names of macros that are safest at 1, and of types that hold whole numbers.
const UNIT_WORDS: [&str; 7] = ["tile_size_", "unroll", "vector", "wpt", "per_", "use_", "factor"];
const INTEGER_WORDS: [&str; 3] = ["idx", "index", "int_"];

pub struct Macros {
    pub include_folders: Vec<PathBuf>,
    given: Vec<String>,
    types: BTreeSet<String>,
    pub knobs: BTreeSet<String>,
}

pub fn has_any(name: &str, words: &[&str]) -> bool {
    words.iter().any(|word| name.to_lowercase().contains(word))
}

pub fn knob_value(name: &str) -> usize {
    if has_any(name, &UNIT_WORDS) { 1 } else { 16 }
}

impl Macros {
    /// The folders get whole paths, since the manifest may be saved anywhere.
    pub fn given(options: &str) -> Result<Self> {
        let (include_folders, given) = split_options(options, &std::env::current_dir()?);
        Ok(Self { include_folders, given, types: BTreeSet::new(), knobs: BTreeSet::new() })
    }

    /// Adds those whose absence the source answers with `#error`.
    pub fn add_demanded(&mut self, source: &str) -> Result<()> {
        let demand = Regex::new(r"#\s*(?:ifndef\s+|if\s*!\s*defined[\s(]+)(\w+)[\s)]*#\s*error")?;
        for found in demand.captures_iter(source) {
            let name = &found[1];
            let names_it = |word: &String| word.trim_start_matches("-D").split('=').next() == Some(name);
            // An extension is the device's to define.
            if !self.given.iter().any(names_it) && !name.starts_with("cl_") {
                if has_any(name, &["type"]) { &mut self.types } else { &mut self.knobs }.insert(name.into());
            }
        }
        Ok(())
    }

    /// Both say whether any name was new.
    pub fn add_types(&mut self, names: Vec<String>) -> bool {
        names.into_iter().fold(false, |is_new, name| self.types.insert(name) | is_new)
    }

    /// A name that is used as a variable is more likely a typo than a macro.
    pub fn add_knobs(&mut self, mut names: Vec<String>, source: &str) -> bool {
        names.retain(|name| {
            (*name == name.to_uppercase() || name.contains('_')) && !source.contains(&format!("{name} = "))
        });
        names.into_iter().fold(false, |is_new, name| self.knobs.insert(name) | is_new)
    }

    pub fn guessed(&self) -> Vec<&str> {
        self.types.iter().chain(&self.knobs).map(String::as_str).collect()
    }

    fn options_with(&self, more: impl Iterator<Item = String>) -> String {
        let types = self
            .types
            .iter()
            .map(|name| format!("-D{name}={}", if has_any(name, &INTEGER_WORDS) { "int" } else { "float" }));
        self.given.iter().cloned().chain(types).chain(more).collect::<Vec<_>>().join(" ")
    }

    pub fn for_compiler(&self) -> String {
        self.options_with(self.knobs.iter().map(|name| format!("-D{name}={}", knob_value(name))))
    }

    /// The knobs have a table of their own there.
    pub fn for_manifest(&self) -> String {
        self.options_with(self.include_folders.iter().map(|folder| format!("-I{}", folder.display())))
    }
}
