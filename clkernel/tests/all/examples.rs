//! Copies of the examples, for a test to change and run.

use common::results::outcome::Status;
use common::testing::{Executable, Output, Run};
use std::fs;

pub const CLKERNEL: Executable = common::program!("clkernel");

#[derive(Clone)]
pub struct Example {
    pub name: &'static str,
    /// Sizes that no group divides.
    small: &'static str,
    pub manifest: String,
    pub kernel: String,
    reference: String,
}

macro_rules! example {
    ($name:literal, $small:literal) => {
        Example {
            name: $name,
            small: $small,
            manifest: include_str!(concat!("../../examples/", $name, ".toml")).into(),
            kernel: include_str!(concat!("../../examples/", $name, ".cl")).into(),
            reference: include_str!(concat!("../../examples/", $name, "_reference.cl")).into(),
        }
    };
}

pub fn all() -> [Example; 9] {
    [
        example!("saxpy", "n=4099"),
        example!("stencil", "n=67"),
        example!("reduction", "n=9001,chunk=1000"),
        example!("transpose", "rows=45,columns=71"),
        example!("histogram", "n=9001"),
        example!("cg", "side=23,iterations=5"),
        example!("sort", "n=331"),
        example!("blur", "width=37,height=23"),
        example!("particles", "n=2003"),
    ]
}

pub fn named(name: &str) -> Example {
    all().into_iter().find(|example| example.name == name).unwrap()
}

fn replace(text: &mut String, from: &str, to: &str) {
    assert!(text.contains(from), "the example no longer has `{from}`");
    *text = text.replacen(from, to, 1);
}

/// A run in a folder that holds these files.
pub fn beside(files: &[(&str, &str)], arguments: &str) -> Run {
    let run = CLKERNEL.with(arguments);
    for (name, text) in files {
        fs::create_dir_all(run.path(name).parent().unwrap()).unwrap();
        fs::write(run.path(name), text).unwrap();
    }
    run
}

pub fn reason(outcome: &Output) -> String {
    outcome.file().results[0].outcome.reason().unwrap_or_default().to_owned()
}

/// A manifest with its kernel in `k.cl`, and its reference in `plain.cl`.
pub fn written(manifest: &str, kernel: &str, reference: &str) -> Output {
    let files = [("k.toml", manifest), ("k.cl", kernel), ("plain.cl", reference)];
    beside(&files, "k.toml --repeat 2 --no-roofline").run()
}

#[track_caller]
pub fn fails_with(outcome: &Output, words: &str) {
    outcome.is_caught();
    assert!(reason(outcome).contains(words), "no `{words}` in {outcome}");
}

#[track_caller]
pub fn is_unverified(outcome: &Output, cure: &str) {
    let record = &outcome.records()[0];
    assert!(record.status() == Status::Unverified && record.rate().is_none(), "{outcome}");
    assert!(reason(outcome).contains(cure), "no `{cure}` in {outcome}");
}

impl Example {
    pub fn edit(mut self, from: &str, to: &str) -> Self {
        replace(&mut self.kernel, from, to);
        self
    }

    pub fn edit_reference(mut self, from: &str, to: &str) -> Self {
        replace(&mut self.reference, from, to);
        self
    }

    pub fn declare(mut self, from: &str, to: &str) -> Self {
        replace(&mut self.manifest, from, to);
        self
    }

    pub fn with_all(&self, flags: &str) -> Run {
        let [manifest, kernel, reference] =
            [".toml", ".cl", "_reference.cl"].map(|end| format!("{}{end}", self.name));
        let files = [(&*manifest, &*self.manifest), (&kernel, &self.kernel), (&reference, &self.reference)];
        beside(&files, &format!("{manifest} {flags}"))
    }

    pub fn with(&self, flags: &str) -> Run {
        self.with_all(&format!("--size {} --repeat 3 --no-roofline {flags}", self.small))
    }

    pub fn run(&self) -> Output {
        self.with("").run()
    }
}
