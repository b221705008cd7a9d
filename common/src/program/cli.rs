//! The flags of every benchmark.

use crate::device::{self, Device, selection};
use crate::kernel::choices::Choices;
use crate::results::preview::Change;
use anyhow::{Result, bail};
use clap::Args;
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Options of every benchmark")]
pub struct CommonArgs {
    /// List the devices of every platform (with --device: those that it selects)
    #[arg(long)]
    pub list: bool,
    /// An index from --list, cpu, gpu, default, all, or part of a device's or platform's name
    /// [default: a GPU with its own memory, else another GPU, else a CPU]
    #[arg(long, value_name = "DEVICE")]
    pub device: Option<String>,
    /// The variants to run, in that order [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub variant: Vec<String>,
    /// Write the result file; with -, standard output holds it and nothing else
    #[arg(long, value_name = "PATH")]
    pub json: Option<PathBuf>,
    /// What to call this machine in comparisons [default: the host name]
    #[arg(long, value_name = "TEXT")]
    pub label: Option<String>,
    /// Record a problem that does not fit the device as unsupported, and exit 0. Only warn of a
    /// --variant, a --set or an edited kernel that has no effect
    #[arg(long)]
    pub allow_unsupported: bool,
    /// Climb a ladder of sizes until the rate levels off, in place of the given size
    #[arg(long, conflicts_with = "take_turns")]
    pub headline: bool,
    #[command(flatten)]
    pub choices: Choices,
    /// Write the embedded kernels into this folder, to edit them for --kernel-dir
    #[arg(long, value_name = "DIR")]
    pub write_kernels: Option<PathBuf>,
    /// Check the arguments, and run nothing. With --json -, print the device, the setup and the inputs' digests
    #[arg(long)]
    pub dry_run: bool,
    /// Take each sample when standard input asks for it; this is for clmark ab and soak
    #[arg(long)]
    pub take_turns: bool,
    /// Makes this process a tuner's worker, on the device of this index.
    #[arg(long, hide = true)]
    pub serve_trials: Option<usize>,
    /// Print the completion script for a shell
    #[arg(long, value_name = "SHELL", ignore_case = true)]
    pub completions: Option<clap_complete::Shell>,
}

/// One of a benchmark's ways to do its work.
pub trait Variant: Copy + PartialEq + 'static {
    /// Every variant with its name, in the default order.
    const ALL: &'static [(Self, &'static str)];

    fn name(self) -> &'static str {
        Self::ALL.iter().find(|(variant, _)| *variant == self).map_or("", |(_, name)| name)
    }
}

/// The variants of a benchmark that has only the usual two.
#[derive(Clone, Copy, PartialEq)]
pub enum BaselineOrTuned {
    Baseline,
    Tuned,
}

impl Variant for BaselineOrTuned {
    const ALL: &'static [(Self, &'static str)] = &[(Self::Baseline, "baseline"), (Self::Tuned, "tuned")];
}

impl CommonArgs {
    /// Those that `--device` names.
    pub fn devices(&self) -> Result<Vec<&'static Device>> {
        selection::select(device::all()?, self.device.as_deref().unwrap_or("default"))
    }

    /// The variants that the user named, each once, or else all of them.
    pub fn variants<V: Variant>(&self) -> Result<Vec<V>> {
        let mut chosen = Vec::new();
        for wanted in self.variant.iter().map(String::as_str).chain(self.variant.is_empty().then_some("all"))
        {
            let is = |name: &str| wanted.trim().eq_ignore_ascii_case(name);
            let named: Vec<V> =
                V::ALL.iter().filter(|(_, name)| is(name) || is("all")).map(|entry| entry.0).collect();
            if named.is_empty() {
                let names: Vec<_> = V::ALL.iter().map(|entry| entry.1).collect();
                bail!("no variant is called {wanted:?}; choose from {}", names.join(", "));
            }
            for variant in named {
                if !chosen.contains(&variant) {
                    chosen.push(variant);
                }
            }
        }
        Ok(chosen)
    }

    /// The variants and settings that the user named.
    pub(crate) fn changes(&self) -> impl Iterator<Item = Change> {
        let names = self.variant.iter().map(|name| name.trim().to_lowercase());
        let is_all = names.clone().any(|name| name == "all");
        // The last value of a setting is the one that counts.
        let settings: BTreeMap<_, _> = self.choices.set.iter().cloned().collect();
        let settings = settings.into_iter().map(|(name, value)| Change::Setting { name, value });
        names.filter(move |_| !is_all).map(Change::Variant).chain(settings)
    }
}
