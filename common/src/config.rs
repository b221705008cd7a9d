//! The choices that make up one variant's build and launch.

use crate::flag::Flag;
use crate::knob::{Setting, Value};
use crate::record::Fields;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::{Arc, Mutex};

/// How one variant is built and launched. It becomes the compiler's options and the result's `config`.
#[derive(Clone, Default)]
pub struct Config {
    overrides: BTreeMap<String, usize>,
    options: String,
    pub fields: Fields,
    pub emulated: bool,
    pub(crate) flags: Vec<Flag>,
    /// The knobs that any variant on this device has asked for.
    pub(crate) consulted: Arc<Mutex<BTreeSet<String>>>,
    /// The digest of each kernel file that was built.
    pub(crate) sources: BTreeMap<String, String>,
}

impl Config {
    pub(crate) fn overriding(settings: &[(String, usize)]) -> Self {
        Self { overrides: settings.iter().cloned().collect(), ..Self::default() }
    }

    /// The value that the user or a tuning file gave this setting, or else `default`.
    pub fn choose<T: Value>(&mut self, setting: Setting<T>, default: T) -> T {
        let choose = if setting.in_kernel { Self::knob } else { Self::host_knob };
        T::from_number(choose(self, setting.knob.0, default.into()))
    }

    /// Whether the user or a tuning file gave this knob a value.
    pub fn is_set(&self, name: &str) -> bool {
        self.overrides.contains_key(name)
    }

    /// Adds a flag to the results of this variant.
    pub fn raise(&mut self, flag: Flag) {
        self.flags.push(flag);
    }

    /// `choose` by name, for a knob that the kernel sees as a macro in capitals.
    pub fn knob(&mut self, name: &str, default: usize) -> usize {
        let value = self.host_knob(name, default);
        self.define(&name.to_uppercase(), value);
        value
    }

    /// Chooses the value of a knob that the kernel does not see.
    pub fn host_knob(&mut self, name: &str, default: usize) -> usize {
        let value = self.overrides.get(name).copied().unwrap_or(default);
        if let Ok(mut consulted) = self.consulted.lock() {
            consulted.insert(name.to_owned());
        }
        self.note(name, value);
        value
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
