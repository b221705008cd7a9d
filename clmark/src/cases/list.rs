//! Reading a list of cases.

use crate::cases::args::Shared;
use crate::cases::slug::slug;
use crate::cases::words::Words;
use anyhow::{Context, Result, bail, ensure};
use common::base::digest;
use common::base::input::{self, MEGABYTE};
use std::collections::HashSet;

const LARGEST_FILE: u64 = MEGABYTE;
const LONGEST_LINE: usize = 1000;
const MOST_CASES: usize = 10_000;
const USUAL_S: u16 = 4;

#[derive(Clone)]
pub struct CaseLine {
    /// The benchmark's name, then its arguments.
    pub words: Words,
    /// Where it was written, for messages.
    pub origin: String,
    /// The name of its files.
    pub stem: String,
    /// About how long it takes beside the others on a CPU and on a GPU, from a comment such as `# 8 s` or `# 8 s, 2 s`.
    pub usual_s: [f64; 2],
}

impl CaseLine {
    pub fn benchmark(&self) -> &str {
        &self.words.0[0]
    }

    /// Whether it chooses its own sizes.
    pub fn climbs(&self) -> bool {
        self.words.0.iter().any(|word| word == "--headline")
    }
}

fn noted_times(line: &str) -> [f64; 2] {
    let notes = line.rsplit_once('#').into_iter().flat_map(|(_, note)| note.split(','));
    let mut times = notes.map_while(|time| time.trim().strip_suffix(" s")?.parse::<u16>().ok());
    let on_cpu = times.next().unwrap_or(USUAL_S);
    [on_cpu, times.next().unwrap_or(on_cpu)].map(|seconds| seconds.max(1).into())
}

pub fn parse(text: &str, source: &str) -> Result<Vec<CaseLine>> {
    let (mut cases, mut commands, mut stems) = (Vec::new(), HashSet::new(), HashSet::new());
    for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        let origin = format!("{source}, line {number}");
        let mut words: Words = line.parse().map_err(|problem| anyhow::anyhow!("{origin}: {problem}"))?;
        let Some(name) = words.0.first_mut() else { continue };
        ensure!(
            line.len() <= LONGEST_LINE,
            "{origin}: it is over {LONGEST_LINE} bytes long; write one case a line"
        );
        ensure!(
            name.starts_with(char::is_alphabetic)
                && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)),
            "{origin}: {name:?} is not a benchmark's name; start the line with one, as in 'adam 10000 200 10'"
        );
        name.make_ascii_lowercase();
        let command = words.to_string();
        if !commands.insert(command.clone()) {
            continue;
        }
        ensure!(cases.len() < MOST_CASES, "{source} has over {MOST_CASES} cases; split it");
        let mut stem = slug(&command);
        // The slug drops punctuation, and some file systems the case of letters. Either may be all that tells two cases apart.
        if !command.chars().all(|c| c.is_alphanumeric() || " -_.,^".contains(c))
            || !stems.insert(stem.to_lowercase())
        {
            stem += &format!("-{:.8}", digest::hex(command.as_bytes()));
        }
        cases.push(CaseLine { words, origin, stem, usual_s: noted_times(line) });
    }
    ensure!(!cases.is_empty(), "{source} has no cases; write one command a line, as in 'adam 10000 200 10'");
    Ok(cases)
}

/// Each benchmark that the cases name, once.
pub fn benchmarks(cases: &[CaseLine]) -> Vec<&str> {
    let mut seen = HashSet::new();
    cases.iter().map(CaseLine::benchmark).filter(|&name| seen.insert(name)).collect()
}

pub fn chosen(args: &Shared) -> Result<Vec<CaseLine>> {
    let mut cases = match &args.cases {
        None => parse(args.profile.text(), "the profile")?,
        Some(path) => {
            let bytes = input::bytes(path, LARGEST_FILE)
                .with_context(|| format!("cannot use --cases {}", path.display()))?;
            parse(&input::decode(&bytes), &path.display().to_string())?
        }
    };
    let (only, known): (Vec<_>, _) =
        (args.only.iter().map(|name| name.trim().to_lowercase()).collect(), benchmarks(&cases));
    if let Some(name) = only.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("no case is of a benchmark called {name:?}; give --only some of {}", known.join(", "));
    }
    cases.retain(|case| only.is_empty() || only.iter().any(|name| name == case.benchmark()));
    Ok(cases)
}
