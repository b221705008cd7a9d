//! Lists of cases: the built-in profiles, and users' files.

use crate::args::Shared;
use crate::folder::slug;
use anyhow::{Context, Result, bail, ensure};
use common::digest;
use std::{fmt, fs};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Profile {
    Quick,
    Standard,
    Full,
}

impl Profile {
    fn text(self) -> &'static str {
        match self {
            Self::Quick => include_str!("../profiles/quick.txt"),
            Self::Standard => include_str!("../profiles/standard.txt"),
            Self::Full => include_str!("../profiles/full.txt"),
        }
    }

    pub fn rounds(self) -> u64 {
        match self {
            Self::Quick => 1,
            Self::Standard => 3,
            Self::Full => 5,
        }
    }

    pub fn timeout_s(self) -> u64 {
        if self == Self::Full { 1800 } else { 300 }
    }
}

/// Text split as a shell would split it, with nothing expanded.
#[derive(Clone, Default, PartialEq)]
pub struct Words(pub Vec<String>);

impl Words {
    /// Every value of a flag.
    pub fn values<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        let apart = self.0.windows(2).filter(move |pair| pair[0] == flag).map(|pair| pair[1].as_str());
        apart.chain(self.0.iter().filter_map(move |word| word.strip_prefix(flag)?.strip_prefix('=')))
    }

    /// These words less a flag and its values.
    pub fn without(&self, flag: &str) -> Vec<String> {
        let is_own =
            |at: usize| self.0[at].split('=').next() == Some(flag) || (at > 0 && self.0[at - 1] == flag);
        (0..self.0.len()).filter(|&at| !is_own(at)).map(|at| self.0[at].clone()).collect()
    }
}

impl std::str::FromStr for Words {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // Text pasted from a page often has no-break spaces.
        let words = shlex::split(&text.replace('\u{a0}', " ")).filter(|_| !text.contains('\0'));
        words
            .map(Self)
            .ok_or("it has an unclosed quote, a backslash at its end or a NUL; write it as for a shell")
    }
}

impl fmt::Display for Words {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let is_plain = |word: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_.,/^=:+".contains(c))
        };
        let quoted = |word: &String| {
            if is_plain(word) { word.clone() } else { shlex::try_quote(word).unwrap_or_default().into() }
        };
        formatter.write_str(&self.0.iter().map(quoted).collect::<Vec<_>>().join(" "))
    }
}

#[derive(Clone)]
pub struct Case {
    /// The benchmark's name, then its arguments.
    pub words: Words,
    /// Where it was written, for messages.
    pub origin: String,
    /// The name of its files.
    pub stem: String,
}

impl Case {
    pub fn benchmark(&self) -> &str {
        &self.words.0[0]
    }

    /// Whether it chooses its own sizes.
    pub fn climbs(&self) -> bool {
        self.words.0.iter().any(|word| word == "--headline")
    }
}

fn parse(text: &str, source: &str) -> Result<Vec<Case>> {
    let mut cases = Vec::<Case>::new();
    for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        let origin = format!("{source}, line {number}");
        let mut words: Words = line.parse().map_err(|problem| anyhow::anyhow!("{origin}: {problem}"))?;
        let Some(name) = words.0.first_mut() else { continue };
        ensure!(
            name.starts_with(char::is_alphabetic)
                && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)),
            "{origin}: {name:?} is not a benchmark's name; start the line with one, as in 'adam 10000 200 10'"
        );
        name.make_ascii_lowercase();
        if cases.iter().any(|case| case.words == words) {
            continue;
        }
        let command = words.to_string();
        let mut stem = slug(&command);
        // The slug drops punctuation, which may be all that tells two cases apart.
        if !command.chars().all(|c| c.is_alphanumeric() || " -_.,^".contains(c))
            || cases.iter().any(|case| case.stem == stem)
        {
            stem += &format!("-{:.8}", digest::hex(command.as_bytes()));
        }
        cases.push(Case { words, origin, stem });
    }
    ensure!(!cases.is_empty(), "{source} has no cases; write one command a line, as in 'adam 10000 200 10'");
    Ok(cases)
}

/// Each benchmark that the cases name, once.
pub fn benchmarks(cases: &[Case]) -> Vec<&str> {
    let first = |&(index, case): &(usize, &Case)| {
        !cases[..index].iter().any(|other| other.benchmark() == case.benchmark())
    };
    cases.iter().enumerate().filter(first).map(|(_, case)| case.benchmark()).collect()
}

pub fn chosen(args: &Shared) -> Result<Vec<Case>> {
    let mut cases = match &args.cases {
        None => parse(args.profile.text(), "the profile")?,
        Some(path) => {
            let bytes =
                fs::read(path).with_context(|| format!("cannot read {}; check --cases", path.display()))?;
            parse(&encoding_rs::UTF_8.decode(&bytes).0, &path.display().to_string())?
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
