//! The choices that make up one variant's build and launch.

use crate::kernel::knob::{Knob, Setting, Value};
use crate::results::flag::Flag;
use crate::results::record::Fields;
use std::collections::BTreeMap;
use std::fmt::Display;

/// How one variant is built and launched. It becomes the compiler's options and the result's `config`.
#[derive(Clone, Debug, Default)]
pub struct Config {
    overrides: BTreeMap<String, usize>,
    options: String,
    /// The knobs that were asked for, in that order.
    pub chosen: Vec<Knob>,
    pub fields: Fields,
    pub emulated: bool,
    /// Builds the embedded kernels, whatever `--kernel-dir` has.
    pub ignores_edits: bool,
    pub(crate) flags: Vec<Flag>,
    /// As the workload that was built gives it.
    pub(crate) timed_share: Option<f64>,
    /// The digest of each kernel file that was built.
    pub(crate) sources: BTreeMap<String, String>,
}

impl Config {
    pub fn overriding(settings: &[(String, usize)]) -> Self {
        Self { overrides: settings.iter().cloned().collect(), ..Self::default() }
    }

    pub fn preferring(knobs: &BTreeMap<String, usize>) -> Self {
        Self { overrides: knobs.clone(), ..Self::default() }
    }

    /// The value that the user or a tuning file gave this setting, or else `default`.
    pub fn choose<T: Value>(&mut self, setting: Setting<T>, default: T) -> T {
        let name = setting.knob.name;
        let value = self.overrides.get(name).copied().unwrap_or(default.into());
        self.chosen.push(setting.knob);
        self.note(name, value);
        if setting.in_kernel {
            self.define(&name.to_uppercase(), value);
        }
        T::from_number(value)
    }

    /// Whether the user or a tuning file gave this setting a value.
    pub fn is_set<T>(&self, setting: Setting<T>) -> bool {
        self.overrides.contains_key(setting.knob.name)
    }

    /// The value that the user or a search gave a knob of this name, in any letter case.
    pub fn given(&self, name: &str) -> Option<usize> {
        self.overrides.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, &value)| value)
    }

    /// Records a file that the result depends on.
    pub fn note_source(&mut self, name: &str, digest: &str) {
        self.sources.insert(name.into(), digest.into());
    }

    /// Takes from one of several programs what holds for the whole result: its files, and the user's settings that it used.
    pub fn absorb(&mut self, part: &Self) {
        self.sources.extend(part.sources.clone());
        self.emulated |= part.emulated;
        self.fields
            .extend(part.fields.clone().into_iter().filter(|(name, _)| self.overrides.contains_key(name)));
    }

    /// Its unit and its knobs, for a result that has several programs.
    pub fn knobs_in_words(&self) -> String {
        let unit = self.fields.get("unit").and_then(|unit| unit.as_str()).map(str::to_owned);
        let knobs = self
            .chosen
            .iter()
            .filter_map(|knob| Some(format!("{}={}", knob.name, self.fields.get(knob.name)?)));
        unit.into_iter().chain(knobs).collect::<Vec<_>>().join(" ")
    }

    /// Adds a flag to the results of this variant.
    pub fn raise(&mut self, flag: Flag) {
        self.flags.push(flag);
    }

    /// Takes these values for the knobs that the user did not set.
    pub fn prefer(&mut self, knobs: &BTreeMap<String, usize>) {
        for (name, &value) in knobs {
            self.overrides.entry(name.clone()).or_insert(value);
        }
    }

    pub fn define(&mut self, name: &str, value: impl Display) {
        self.option(&format!("-D{name}={value}"));
    }

    pub fn option(&mut self, option: &str) {
        self.options += " ";
        self.options += option;
    }

    /// `-w` keeps PoCL from printing warning counts.
    pub fn options(&self) -> String {
        format!("-w{}", self.options)
    }

    pub fn note(&mut self, name: &str, value: impl Into<serde_json::Value>) {
        self.fields.insert(name.to_owned(), value.into());
    }
}
