//! The identity of a row.

use common::results::record::Record;
use common::results::role::{CACHE, HEADLINE, Role, SOAK};

/// What identifies a row across machines.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub benchmark: String,
    /// Names and values, with whole numbers apart so that they sort as numbers.
    params: Vec<(String, Option<u64>, String)>,
    pub name: String,
    pub variant: String,
    short_name: Option<String>,
}

impl Key {
    pub fn new(benchmark: &str, record: &Record) -> Self {
        let param =
            |(name, value): (&String, &serde_json::Value)| (name.clone(), value.as_u64(), value.to_string());
        let params = record.params.iter().map(param).collect();
        Self {
            benchmark: benchmark.into(),
            params,
            name: record.name.clone(),
            variant: record.matched_variant().into(),
            short_name: record.role.as_ref().and_then(|role| role.short_name.clone()),
        }
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.params.iter().find(|param| param.0 == name)?.1
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.params.iter().find(|param| param.0 == name).map(|param| param.2.trim_matches('"'))
    }

    pub fn params_text(&self) -> String {
        let pairs = self.params.iter().map(|(name, _, value)| format!("{name}={}", value.trim_matches('"')));
        pairs.collect::<Vec<_>>().join(" ")
    }

    pub fn short_name(&self) -> &str {
        self.short_name.as_ref().unwrap_or(&self.name)
    }

    pub fn title(&self) -> String {
        format!("{} {} {}", self.short_name(), self.variant, self.params_text())
    }

    /// What `--filter` reads.
    pub fn full_title(&self) -> String {
        format!("{} {}", self.benchmark, self.title())
    }

    /// Names the size by its numbers alone, with large powers of two as such.
    pub fn size_text(&self) -> String {
        let number = |name: &str| {
            self.number(name).map(|n| {
                if n.is_power_of_two() && n > 8192 { format!("2^{}", n.ilog2()) } else { n.to_string() }
            })
        };
        let usual: Vec<_> = ["size", "m", "k", "n", "bytes", "steps", "iterations", "block_size"]
            .into_iter()
            .filter_map(number)
            .collect();
        match number("lanes") {
            Some(lanes) => lanes,
            None if usual.is_empty() => self.params_text(),
            None => usual.join("\u{d7}"),
        }
    }

    /// Whether it is a size of `--headline`, which a machine may or may not reach.
    pub fn is_headline(&self) -> bool {
        self.text(HEADLINE).is_some()
    }

    /// The title under which the row is looked for in other results. The sizes of one `--headline` search share one.
    pub fn lasting_title(&self, role: &Role) -> String {
        match role.figure.as_ref().filter(|_| self.is_headline()) {
            Some(figure) => format!(
                "{} {} {} {HEADLINE}=true ({figure})",
                self.benchmark,
                self.short_name(),
                self.variant
            ),
            None => self.full_title(),
        }
    }

    pub fn has_same_cache(&self, other: &Self) -> bool {
        self.text(CACHE) == other.text(CACHE)
    }

    pub fn is_soak(&self) -> bool {
        self.text(SOAK).is_some()
    }

    pub fn with_variant(&self, variant: &str) -> Self {
        Self { variant: variant.into(), ..self.clone() }
    }
}
