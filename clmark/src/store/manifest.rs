//! `sweep.txt`: what a folder's results were measured with, and whether their run is over.

use crate::cases::list::CaseLine;
use crate::cases::words::Words;
use crate::run::launcher::Launcher;
use anyhow::{Result, bail};
use common::base::digest;
use common::base::error::BadInput;
use common::base::text::printable;
use common::results::preview::{Change, Preview};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

const FIRST_WORD: &str = "label: ";

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Running,
    /// It reached its end, but another try may cure some of its cases.
    Failed,
    Finished,
}

pub struct Manifest {
    /// What the user asked for.
    request: Vec<String>,
    /// What the benchmarks said of the device, the setup and their inputs, each with a case that said it.
    witnesses: BTreeMap<BTreeSet<String>, CaseLine>,
    pub changes: BTreeSet<Change>,
}

impl State {
    fn line(self) -> &'static str {
        match self {
            Self::Running => "state: running",
            Self::Failed => "state: ended with errors",
            Self::Finished => "state: finished",
        }
    }
}

/// A wrapper script is an input too, beside the program behind it.
fn facts(launcher: &Launcher, case: &CaseLine, preview: Option<&Preview>) -> Result<BTreeSet<String>> {
    let program = &launcher.executables[case.benchmark()];
    let mut facts = BTreeSet::from([format!("input: {} {}", digest::of_file(program)?, program.display())]);
    if let Some(Preview { tool, host, host_id, devices, inputs, .. }) = preview {
        facts.extend(compare::setup_lines(tool, host, devices));
        facts.extend(host_id.iter().map(|id| format!("host: {id}")));
        facts.extend(inputs.iter().map(|(name, digest)| format!("input: {digest} {name}")));
    }
    Ok(facts)
}

pub fn is_manifest(text: &str) -> bool {
    text.starts_with(FIRST_WORD)
}

impl Manifest {
    /// `rounds` is for a run that fixes their number.
    pub fn new(launcher: &Launcher, cases: &[CaseLine], rounds: Option<u64>) -> Result<Self> {
        // A side's own variables may be secret, so the folder keeps only their digest.
        let own = Words(launcher.environment.iter().map(|(name, value)| format!("{name}={value}")).collect());
        let mut request = vec![
            format!("{FIRST_WORD}{}", launcher.label),
            format!("arguments: {}", launcher.arguments),
            format!("variables: {:.8}", digest::hex(own.to_string().as_bytes())),
        ];
        request.extend(rounds.map(|rounds| format!("rounds: {rounds}")));
        request.extend(cases.iter().map(|case| format!("case: {}", case.words)));
        let (mut witnesses, mut changes) = (BTreeMap::new(), BTreeSet::new());
        for (case, preview) in
            cases.iter().filter_map(|case| Some((case, launcher.previews.get(&case.stem)?)))
        {
            witnesses.entry(facts(launcher, case, preview.as_ref())?).or_insert_with(|| case.clone());
            changes.extend(preview.iter().flat_map(|preview| preview.changes.clone()));
        }
        Ok(Self { request, witnesses, changes })
    }

    pub fn text(&self, state: State) -> String {
        let facts: BTreeSet<_> = self.witnesses.keys().flatten().collect();
        let lines = self.request.iter().chain(facts).map(String::as_str).chain([state.line()]);
        lines.map(|line| printable(line) + "\n").collect()
    }

    /// The state of the run that left this text, if it had the same setup and cases.
    pub fn state_in(&self, text: &str) -> Option<State> {
        [State::Running, State::Failed, State::Finished]
            .into_iter()
            .find(|&state| self.text(state).lines().eq(text.lines()))
    }

    /// Fails if the benchmarks now say something else, since the results would mix two setups.
    pub fn require_unchanged(&self, launcher: &Launcher) -> Result<()> {
        self.witnesses.par_iter().try_for_each(|(before, case)| {
            let now = facts(launcher, case, launcher.preview(case)?.as_ref())?;
            match now.difference(before).next() {
                Some(fact) => bail!(BadInput(printable(&format!(
                    "the device, the setup or an input changed during the run (now {fact}); run it again"
                )))),
                None => Ok(()),
            }
        })
    }
}
