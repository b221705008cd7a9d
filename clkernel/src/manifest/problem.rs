//! What a manifest comes to for some values of its knobs.

use crate::manifest::argument::Argument;
use crate::manifest::expression::{Expression, Scope};
use crate::manifest::spec::{Entry, Knob, Spec};
use anyhow::Result;
use common::cl::Grid;
use common::results::record::Work;
use std::path::{Path, PathBuf};

/// So many combinations of the knobs are tried in looking for the defaults.
const MOST_COMBINATIONS: usize = 100_000;

/// How one kernel is built and launched.
#[derive(Clone, Debug)]
pub struct Launching {
    /// With a macro for each knob.
    pub options: String,
    /// The folders that the options name with `-I`.
    pub include_folders: Vec<PathBuf>,
    pub grid: Grid,
}

#[derive(Clone, Debug)]
pub struct Problem {
    /// In the manifest's order.
    pub knobs: Vec<usize>,
    pub arguments: Vec<Argument>,
    pub kernel: Launching,
    pub reference: Option<Launching>,
    pub work: Work,
}

impl Problem {
    /// The bytes of its buffers.
    pub fn footprint(&self) -> u64 {
        let buffers = self.arguments.iter().filter(|argument| argument.is_buffer());
        buffers.fold(0, |sum, argument| sum.saturating_add(argument.bytes as u64))
    }
}

fn grid(entry: &Entry, scope: &Scope) -> Result<Grid> {
    let sizes = |sides: &[Expression]| {
        let mut sizes = [1; 3];
        sizes
            .iter_mut()
            .zip(sides)
            .try_for_each(|(size, side)| side.at_least(1, scope).map(|value| *size = value))?;
        let count = sizes.iter().try_fold(1usize, |count, &size| count.checked_mul(size));
        count
            .filter(|&count| count < 1 << 48)
            .map(|_| sizes)
            .ok_or_else(|| sides[0].place.error("the count of work-items overflows; use smaller sizes"))
    };
    let items = sizes(&entry.global)?;
    let Some(first) = entry.local.first() else { return Ok(Grid { items, group: None }) };
    first
        .place
        .require(entry.local.len() == entry.global.len(), || "local must have as many sides as global")?;
    let group = sizes(&entry.local)?;
    match items.iter().zip(group).find(|(items, group)| !items.is_multiple_of(*group)) {
        Some((items, side)) => Err(first.place.error(format!(
            "a global size of {items} is no multiple of the local size {side}; change one, or write round_up(…, {side})"
        ))),
        None => Ok(Grid { items, group: Some(group) }),
    }
}

/// Puts in the value of each `{expression}`.
fn interpolated(entry: &Entry, scope: &Scope) -> Result<String> {
    let Some((text, place)) = &entry.options else { return Ok(String::new()) };
    let mut pieces = text.split('{');
    let mut options = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (inside, rest) =
            piece.split_once('}').ok_or_else(|| place.error("a { in the options is never closed"))?;
        options += &format!("{}{rest}", Expression::new(&inside.into(), place.clone())?.whole(scope)?);
    }
    place.require(!options.contains('\0'), || "the options hold a NUL; take it out").map(|()| options)
}

/// The folders that options name with `-I`, starting from `base`, and their other words.
pub fn split_options(options: &str, base: &Path) -> (Vec<PathBuf>, Vec<String>) {
    let (folders, words): (Vec<_>, Vec<_>) = (options.replace("-I ", "-I").split_whitespace())
        .map(str::to_owned)
        .partition(|word| word.starts_with("-I"));
    (folders.iter().map(|word| base.join(&word[2..])).collect(), words)
}

impl Spec {
    fn scope_with(&self, knobs: &[usize]) -> Scope {
        let mut scope = self.scope.clone();
        self.knobs.iter().zip(knobs).for_each(|(knob, &value)| scope.set(&knob.name, value as i64));
        scope
    }

    fn broken_restriction(&self, knobs: &[usize]) -> Result<Option<&Expression>> {
        let scope = self.scope_with(knobs);
        let mut broken = self.restrictions.iter().map(|rule| Ok((!rule.holds(&scope)?).then_some(rule)));
        broken.find_map(Result::transpose).transpose()
    }

    pub fn allows(&self, knobs: &[usize]) -> bool {
        matches!(self.broken_restriction(knobs), Ok(None))
    }

    /// The combination of this number, among those that keep the given values. The last knob turns fastest.
    pub fn combination(&self, mut number: u128, given: &dyn Fn(&str) -> Option<usize>) -> Option<Vec<usize>> {
        let mut turn = |knob: &Knob| {
            let count = knob.values.len() as u128;
            given(&knob.name).unwrap_or_else(|| {
                let value = knob.values[(number % count) as usize];
                number /= count;
                value
            })
        };
        let mut knobs: Vec<_> = self.knobs.iter().rev().map(&mut turn).collect();
        knobs.reverse();
        (number == 0).then_some(knobs)
    }

    fn launching(&self, entry: &Entry, knobs: &[usize], scope: &Scope) -> Result<Launching> {
        let (include_folders, mut words) = split_options(&interpolated(entry, scope)?, &self.folder);
        words.extend(self.knobs.iter().zip(knobs).map(|(knob, value)| format!("-D{}={value}", knob.name)));
        Ok(Launching { options: words.join(" "), include_folders, grid: grid(entry, scope)? })
    }

    pub fn problem_at(&self, knobs: &[usize]) -> Result<Problem> {
        if let Some(rule) = self.broken_restriction(knobs)? {
            return Err(rule
                .error(format!("the restriction rules out {}; choose other values", self.settings(knobs))));
        }
        let scope = &self.scope_with(knobs);
        let amount = |given: &Option<Expression>| match given {
            Some(amount) if amount.number(scope)?.real() >= 0.0 => {
                Ok(amount.number(scope)?.real().round() as u64)
            }
            Some(amount) => Err(amount.error("the result must not be negative")),
            None => Ok(0),
        };
        Ok(Problem {
            knobs: knobs.into(),
            arguments: self
                .arguments
                .iter()
                .map(|argument| argument.resolve(scope))
                .collect::<Result<_>>()?,
            kernel: self.launching(&self.entry, knobs, scope)?,
            reference: self
                .reference
                .as_ref()
                .map(|entry| self.launching(entry, knobs, scope))
                .transpose()?,
            work: Work { bytes: amount(&self.bytes)?, flops: amount(&self.operations)? },
        })
    }

    /// Knobs that are not given take the first values that the restrictions allow.
    pub fn problem(&self, given: &dyn Fn(&str) -> Option<usize>) -> Result<Problem> {
        let mut combinations =
            (0..MOST_COMBINATIONS as u128).map_while(|number| self.combination(number, given));
        let first = combinations.clone().next().unwrap_or_default();
        // An error in a restriction is not to be searched past.
        self.broken_restriction(&first)?;
        self.problem_at(&combinations.find(|knobs| self.allows(knobs)).unwrap_or(first))
    }

    /// As `--set` takes them.
    pub fn settings(&self, knobs: &[usize]) -> String {
        let pairs = self.knobs.iter().zip(knobs).map(|(knob, value)| format!("{}={value}", knob.name));
        Some(pairs.collect::<Vec<_>>().join(","))
            .filter(|text| !text.is_empty())
            .unwrap_or("these sizes".into())
    }
}
