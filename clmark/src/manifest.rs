//! `sweep.txt`: what must stay the same in one folder of results.

use crate::cases::{self, Case, Words};
use crate::setup::Setup;
use anyhow::{Context, Result};
use common::{digest, host};
use std::collections::{BTreeMap, BTreeSet};
use std::{fmt, fs};

#[derive(PartialEq)]
pub struct Manifest {
    /// The label, the devices and any arguments.
    fixed: Vec<String>,
    /// Lines by their subject. A run speaks only of what it uses, and only subjects in common must agree.
    by_subject: BTreeMap<String, String>,
}

/// The line that POSIX `cksum` prints, as in the first release's folders.
fn cksum(name: &str, bytes: &[u8]) -> String {
    static CKSUM: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_CKSUM);
    let (mut sum, length) = (CKSUM.digest(), bytes.len() as u64);
    sum.update(bytes);
    sum.update(&length.to_le_bytes()[..(u64::BITS - length.leading_zeros()).div_ceil(8) as usize]);
    format!("{} {length} {name}", sum.finalize())
}

fn kernels_digest(folder: &str) -> u64 {
    let paths: BTreeSet<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    let kernels = paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "cl"));
    digest::join(kernels.map(|path| digest::of(&fs::read(path).unwrap_or_default())))
}

fn subject(line: &str) -> Option<&str> {
    match line.split(' ').collect::<Vec<_>>()[..] {
        [sum, _, name] if sum.parse::<u32>().is_ok() => Some(name),
        ["environment:", ..] => Some("environment"),
        ["kernels", "in", ..] => line.rsplit_once(':').map(|(subject, _)| subject),
        _ => None,
    }
}

impl Manifest {
    pub fn parse(text: &str) -> Self {
        let lines = || text.trim_start_matches('\u{feff}').lines().filter(|line| !line.is_empty());
        Self {
            fixed: lines().filter(|line| subject(line).is_none()).map(str::to_owned).collect(),
            by_subject: lines()
                .filter_map(|line| Some((subject(line)?.to_owned(), line.to_owned())))
                .collect(),
        }
    }

    pub fn of(setup: &Setup, cases: &[Case]) -> Result<Self> {
        let mut lines = vec![format!("label: {}", setup.label), setup.devices(cases[0].benchmark())?];
        lines.extend((!setup.arguments.0.is_empty()).then(|| format!("arguments: {}", setup.arguments)));
        for name in cases::benchmarks(cases) {
            let path = &setup.executables[name];
            lines.push(cksum(
                name,
                &fs::read(path).with_context(|| format!("cannot read {}", path.display()))?,
            ));
        }
        // A side's own variables may be anything, so the folder keeps only their digest.
        let own = Words(setup.environment.iter().map(|(name, value)| format!("{name}={value}")).collect());
        let steering =
            Words(host::steering_variables().iter().map(|(name, value)| format!("{name}={value}")).collect());
        lines.push(format!("environment: {:.8} {steering}", digest::hex(own.to_string().as_bytes())));
        let words = cases.iter().map(|case| &case.words).chain([&setup.arguments]);
        lines.extend(
            words
                .flat_map(|words| words.values("--kernel-dir"))
                .map(|folder| format!("kernels in {folder}: {:016x}", kernels_digest(folder))),
        );
        Ok(Self::parse(&lines.join("\n")))
    }

    /// The lines of this one that the other contradicts.
    pub fn against<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a String> {
        let differs = |(subject, line): &(&String, &String)| {
            other.by_subject.get(*subject).is_some_and(|its| its != *line)
        };
        let fixed = self.fixed.iter().filter(|line| !other.fixed.contains(line));
        fixed.chain(self.by_subject.iter().filter(differs).map(|(_, line)| line))
    }

    /// Says whether that added anything.
    pub fn absorb(&mut self, other: Self) -> bool {
        let before = self.by_subject.len();
        self.by_subject.extend(other.by_subject);
        self.by_subject.len() > before
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.fixed.iter().chain(self.by_subject.values()).try_for_each(|line| writeln!(formatter, "{line}"))
    }
}

#[test]
fn checksums_are_posix() {
    assert_eq!([cksum("a", b""), cksum("b", b"123456789")], ["4294967295 0 a", "930766865 9 b"]);
}
