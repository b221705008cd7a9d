//! `--anonymous`: taking out whatever could name a host, a person or a card. Like things keep like names.

use crate::model::machine::Machine;
use crate::model::naming;
use common::results::record::{Fields, ResultFile};
use regex_lite::{Captures, Regex};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

/// The flags whose values are the user's own words.
const PRIVATE_FLAGS: [&str; 6] =
    ["--label", "--json", "--kernel-dir", "--tuning-file", "--save-matrices", "--output"];
const PATH_SETTINGS: [&str; 2] = ["kernel_dir", "tuning_file"];
static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"[^\s=,;()'"`]+"#).expect("the pattern is valid"));

/// Numbers each different text in the order in which it comes. A hash would give way to guessing.
#[derive(Default)]
pub struct Aliases(Mutex<BTreeMap<&'static str, BTreeMap<String, usize>>>);

impl Aliases {
    pub fn of(&self, kind: &'static str, text: &str) -> String {
        let mut kinds = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = kinds.entry(kind).or_default();
        let next = known.len() + 1;
        format!("{kind}-{}", known.entry(text.into()).or_insert(next))
    }

    /// Text of ours or a compiler's, in which paths and the label may stand.
    fn scrub(&self, text: &str, label: &str) -> String {
        let word = |found: &Captures| match &found[0] {
            word if word.contains(['/', '\\']) && word.len() > 1 && !word.ends_with("/s") => {
                self.of("path", word)
            }
            word if word.trim_end_matches(['.', ':']) == label => "host".into(),
            word => word.into(),
        };
        WORD.replace_all(text, word).into_owned()
    }

    fn scrub_command(&self, command: &[String], label: &str) -> Vec<String> {
        let previous = std::iter::once("").chain(command.iter().map(String::as_str));
        let scrub = |(word, previous): (&String, &str)| match word.split_once('=') {
            Some((flag, value)) if PRIVATE_FLAGS.contains(&flag) => {
                format!("{flag}={}", self.of("name", value))
            }
            _ if PRIVATE_FLAGS.contains(&previous) || word.contains(['/', '\\']) => self.of("name", word),
            _ => self.scrub(word, label),
        };
        command.iter().zip(previous).map(scrub).collect()
    }

    fn scrub_fields(&self, fields: &mut Fields, label: &str) {
        for (name, value) in fields {
            if let Value::String(text) = value {
                *text = if PATH_SETTINGS.contains(&name.as_str()) {
                    self.of("path", text)
                } else {
                    self.scrub(text, label)
                };
            }
        }
    }

    /// All but the label, by which files are still to be sorted.
    pub fn scrub_file(&self, file: &mut ResultFile) {
        let label = &file.host.label;
        file.command = self.scrub_command(&file.command, label);
        file.aborted = file.aborted.as_ref().map(|cause| self.scrub(cause, label));
        if let Some(setup) = &mut file.host.setup {
            // A kernel that was built at home may bear any name after its version.
            let version = |release: &String| {
                release
                    .split(|mark: char| mark.is_alphabetic())
                    .next()
                    .map(|own| own.trim_end_matches(['-', '.', '+']).to_owned())
            };
            setup.kernel_release = setup.kernel_release.as_ref().and_then(version);
            let worded = setup.environment.values_mut().filter(|value| value.contains(char::is_alphabetic));
            worded.for_each(|value| *value = self.of("value", value));
        }
        for record in &mut file.results {
            record.device.anonymise();
            [&mut record.params, &mut record.config]
                .into_iter()
                .for_each(|fields| self.scrub_fields(fields, label));
            record.sources = record
                .sources
                .iter()
                .map(|(name, digest)| (self.scrub(name, label), digest.clone()))
                .collect();
            record.outcome.reason_mut().into_iter().for_each(|reason| *reason = self.scrub(reason, label));
        }
    }

    /// The folders of a sweep of threads say nothing private, and are known by their names.
    fn path(&self, path: &Path) -> PathBuf {
        let part = |part: &std::ffi::OsStr| match part.to_string_lossy() {
            count
                if count.parse::<u16>().is_ok()
                    && path.parent().is_some_and(|own| own.to_string_lossy().ends_with("threads")) =>
            {
                count.into_owned()
            }
            name if name.ends_with("threads") => self.of("folder", &name) + "-threads",
            name => self.of("folder", &name),
        };
        path.iter().map(part).collect()
    }

    pub fn rename(&self, machines: &mut [Machine]) {
        for machine in machines.iter_mut() {
            machine.host.label = self.of("host", &machine.host.label);
            machine.argument_path = format!("results-{}", machine.argument + 1).into();
            machine.source = self.path(&machine.source);
        }
        naming::name_uniquely(machines);
    }
}
