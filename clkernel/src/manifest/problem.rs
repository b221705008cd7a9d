//! What a manifest comes to for some values of its knobs.

use crate::manifest::argument::{Access, Argument};
use crate::manifest::expression::{Expression, Scope};
use crate::manifest::field::Layout;
use crate::manifest::pipeline::Pipeline;
use crate::manifest::spec::{Knob, Spec};
use crate::manifest::steps::Steps;
use anyhow::Result;
use common::results::record::Work;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// So many combinations of the knobs are tried in looking for the defaults.
const MOST_COMBINATIONS: usize = 100_000;

/// Those of the structs, by name.
pub type Layouts = HashMap<String, Layout>;

/// How a pipeline is built and launched.
#[derive(Clone)]
pub struct Launching {
    /// With a macro for each knob.
    pub options: String,
    /// The folders that the options name with `-I`.
    pub include_folders: Vec<PathBuf>,
    pub steps: Steps,
}

#[derive(Clone)]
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

/// Says what is wrong with the other arguments that one names, if anything is.
fn broken_link(own: &Argument, all: &[Argument]) -> Option<String> {
    let [source, counter, leader] =
        [own.copy_of, own.count, own.order].map(|index| index.map(|index| &all[index]));
    let can_be_copied = |source: &&Argument| {
        source.is_buffer()
            && source.copy_of.is_none()
            && (source.fields.is_empty() || source.has_start())
            && (source.bytes, source.element()) == (own.bytes, own.element())
    };
    let can_count = |counter: &&Argument| {
        let is_whole = counter.element().is_some_and(|element| !element.scalar.is_float());
        is_whole
            && counter.count.or(counter.order).is_none()
            && (counter.is_output() || counter.access == Some(Access::In))
    };
    let can_lead = |leader: &&Argument| {
        leader.order == own.order
            && leader.length() == own.length()
            && own.count.is_none_or(|_| own.count == leader.count)
    };
    let name = own.name;
    let copy = source.filter(|own| !can_be_copied(own)).map(|Argument { name: other, .. }| {
        format!("{name} cannot be a copy of {other}; give {other} the same type and length, and a start of its own")
    });
    let count = counter.filter(|own| !can_count(own)).map(|Argument { name: other, .. }| {
        format!(
            "{other} cannot be the count of {name}; make it a buffer of whole numbers that is in, out or both"
        )
    });
    let order = leader.filter(|own| !can_lead(own)).map(|Argument { name: other, .. }| {
        format!("{name} cannot follow the order of {other}; give {other} order = \"any\", and both the same length and count")
    });
    copy.or(count).or(order)
}

/// Puts in the value of each `{expression}`.
fn interpolated(pipeline: &Pipeline, scope: &Scope) -> Result<String> {
    let Some((text, place)) = &pipeline.options else { return Ok(String::new()) };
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
    fn scope_with(&self, knobs: &[usize]) -> Result<Scope> {
        let mut scope = self.sizes.scope.clone();
        self.knobs.iter().zip(knobs).for_each(|(knob, &value)| scope.set(&knob.name, value as i64));
        for (name, size) in &self.sizes.of_knobs {
            let value = size.whole(&scope)?;
            scope.set(name, value);
        }
        Ok(scope)
    }

    fn broken_restriction(&self, knobs: &[usize]) -> Result<Option<&Expression>> {
        let scope = self.scope_with(knobs)?;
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

    fn resolve_arguments(&self, layouts: &Layouts, scope: &Scope) -> Result<Vec<Argument>> {
        let all =
            self.arguments.iter().map(|declared| declared.resolve(layouts.get(&declared.type_name), scope));
        let mut all = all.collect::<Result<Vec<_>>>()?;
        let has_files = self.arguments.iter().any(|declared| declared.expected.is_some());
        for (index, declared) in self.arguments.iter().enumerate() {
            broken_link(&all[index], &all).map_or(Ok(()), |problem| Err(declared.place.error(problem)))?;
            declared.place.require(!(has_files && all[index].is_seeded()), || {
                format!(
                    "an expected file cannot follow seeded values; give {} a file or a value",
                    declared.name
                )
            })?;
            // A buffer that follows another's order ends where that one does.
            if all[index].order.is_some_and(|leader| all[leader].count.is_some()) {
                all[index].fields.iter_mut().for_each(|field| field.is_partial = true);
            }
        }
        Ok(all)
    }

    fn launching(
        &self,
        pipeline: &Pipeline,
        knobs: &[usize],
        arguments: &[Argument],
        scope: &Scope,
    ) -> Result<Launching> {
        let (include_folders, mut words) = split_options(&interpolated(pipeline, scope)?, &self.folder);
        words.extend(self.knobs.iter().zip(knobs).map(|(knob, value)| format!("-D{}={value}", knob.name)));
        Ok(Launching {
            options: words.join(" "),
            include_folders,
            steps: Steps::new(pipeline, arguments, scope)?,
        })
    }

    /// Structs that `layouts` lacks have no fields yet.
    pub fn problem_at(&self, knobs: &[usize], layouts: &Layouts) -> Result<Problem> {
        if let Some(rule) = self.broken_restriction(knobs)? {
            return Err(rule
                .error(format!("the restriction rules out {}; choose other values", self.settings(knobs))));
        }
        let scope = &self.scope_with(knobs)?;
        let amount = |given: &Option<Expression>| match given {
            Some(amount) if amount.number(scope)?.real() >= 0.0 => {
                Ok(amount.number(scope)?.real().round() as u64)
            }
            Some(amount) => Err(amount.error("the result must not be negative")),
            None => Ok(0),
        };
        let arguments = self.resolve_arguments(layouts, scope)?;
        Ok(Problem {
            knobs: knobs.into(),
            kernel: self.launching(&self.pipeline, knobs, &arguments, scope)?,
            reference: self
                .reference
                .as_ref()
                .map(|own| self.launching(own, knobs, &arguments, scope))
                .transpose()?,
            arguments,
            work: Work::new(amount(&self.bytes)?, amount(&self.operations)?),
        })
    }

    /// Knobs that are not given take the first values that the restrictions allow.
    pub fn problem(&self, given: &dyn Fn(&str) -> Option<usize>) -> Result<Problem> {
        let mut combinations =
            (0..MOST_COMBINATIONS as u128).map_while(|number| self.combination(number, given));
        let first = combinations.clone().next().unwrap_or_default();
        // An error in a restriction is not to be searched past.
        self.broken_restriction(&first)?;
        self.problem_at(&combinations.find(|knobs| self.allows(knobs)).unwrap_or(first), &Layouts::new())
    }

    /// As `--set` takes them.
    pub fn settings(&self, knobs: &[usize]) -> String {
        let pairs = self.knobs.iter().zip(knobs).map(|(knob, value)| format!("{}={value}", knob.name));
        Some(pairs.collect::<Vec<_>>().join(","))
            .filter(|text| !text.is_empty())
            .unwrap_or("these sizes".into())
    }
}
