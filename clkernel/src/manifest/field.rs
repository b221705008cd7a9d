//! Numbers that are filled and judged alike: one field of a struct, or the whole of a plain argument.

use crate::manifest::contents::Contents;
use crate::manifest::element::{Element, Number};
use crate::manifest::expression::{Expression, Locate, Place, Scope};
use crate::manifest::syntax::{self, Any, Distribution};
use crate::manifest::tolerance::{self, Tolerance};
use anyhow::Result;
use std::sync::Arc;

/// Where the compiler puts a type's numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub bytes: usize,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// Such as `cells.low`, without subscripts. It is empty if the type is no struct.
    pub path: String,
    pub element: Element,
    /// The offset of each of its elements in a struct, and how a kernel names that one, as in `.cells[2].low`.
    pub slots: Arc<[(usize, String)]>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub argument: &'static str,
    pub member: Member,
    pub contents: Contents,
    pub tolerance: Tolerance,
    /// The least magnitude that an error is measured against, if the manifest gives one.
    pub scale: Option<f64>,
    /// Whether the reference may leave most of it alone.
    pub is_partial: bool,
}

impl Layout {
    pub fn of(element: Element) -> Self {
        let whole = Member { path: String::new(), element, slots: [(0, String::new())].into() };
        Self { bytes: element.bytes(), members: vec![whole] }
    }
}

impl Member {
    /// Its numbers in one struct.
    pub fn numbers(&self) -> usize {
        self.slots.len() * self.element.lanes()
    }

    /// Whether `path` names it, or a struct that it is part of.
    pub fn is_within(&self, path: &str) -> bool {
        self.path.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    pub fn name_in(&self, argument: &str) -> String {
        if self.path.is_empty() { argument.into() } else { format!("{argument}.{}", self.path) }
    }
}

impl Field {
    pub fn name(&self) -> String {
        self.member.name_in(self.argument)
    }

    /// One of its numbers, as the kernel would write it: `y[7].s2`, or `particles[7].mass`.
    pub fn place(&self, index: usize) -> String {
        let (lanes, slots) = (self.member.element.lanes(), &self.member.slots);
        let lane = if lanes > 1 { format!(".s{:x}", index % lanes) } else { String::new() };
        format!(
            "{}[{}]{}{lane}",
            self.argument,
            index / self.member.numbers(),
            slots[index / lanes % slots.len()].1
        )
    }
}

/// What a manifest says of an argument's numbers, or of some of its fields.
pub struct Keys {
    pub path: String,
    pub place: Place,
    value: Vec<Expression>,
    range: Vec<Expression>,
    distribution: Option<Distribution>,
    mean: Option<Expression>,
    deviation: Option<Expression>,
    pub tolerance: Option<Tolerance>,
    pub scale: Option<f64>,
    pub is_partial: bool,
}

impl Keys {
    pub(super) fn new(written: &syntax::Field, place: Place, locate: Locate) -> Result<Self> {
        let list = |given: &Option<Any>| {
            given.iter().try_fold(Vec::new(), |_, any| Expression::list(any.get_ref(), &locate(any.span())))
        };
        let one = |given: &Option<Any>| {
            given.as_ref().map(|any| Expression::new(any.get_ref(), locate(any.span()))).transpose()
        };
        let (value, range, distribution) =
            (list(&written.value)?, list(&written.range)?, written.distribution);
        let has_moments = written.mean.is_some() || written.deviation.is_some();
        let problem = match distribution {
            _ if written.range.is_some() && range.len() != 2 => "a range has two ends, as in [-1, 1]",
            _ if written.value.is_some() && value.is_empty() => "a value cannot be an empty list",
            _ if !value.is_empty() && (distribution.is_some() || !range.is_empty()) => {
                "it can have only one of value, range and file; a value has no distribution either"
            }
            Some(Distribution::Normal | Distribution::Permutation) if !range.is_empty() => {
                "that distribution has no range; normal takes a mean and a deviation, and a permutation counts from 0"
            }
            Some(Distribution::Offsets) if range.is_empty() => {
                "offsets need a range with the first and the last, as in [0, \"entries\"]"
            }
            _ if has_moments && distribution != Some(Distribution::Normal) => {
                "a mean or a deviation needs distribution = \"normal\""
            }
            _ => "",
        };
        place.require(problem.is_empty(), || problem)?;
        Ok(Self {
            path: written.name.clone(),
            mean: one(&written.mean)?,
            deviation: one(&written.deviation)?,
            tolerance: written
                .tolerance
                .as_ref()
                .map(|any| Tolerance::new(any.get_ref(), &locate(any.span())))
                .transpose()?,
            scale: written
                .scale
                .as_ref()
                .map(|own| tolerance::amount(Some(*own.get_ref()), &locate(own.span())))
                .transpose()?,
            is_partial: written.partial,
            value,
            range,
            distribution,
            place,
        })
    }

    pub fn has_value(&self) -> bool {
        !self.value.is_empty()
    }

    pub fn fills(&self) -> bool {
        self.has_value() || !self.range.is_empty() || self.distribution.is_some()
    }

    pub fn judges(&self) -> bool {
        self.tolerance.is_some() || self.scale.is_some() || self.is_partial
    }

    fn value(&self, name: &str, member: &Member, count: usize, scope: &Scope) -> Result<Contents> {
        let Element { scalar, width } = member.element;
        // A longer list of scalars repeats.
        let fits = width == 1 || [1, width].contains(&self.value.len());
        self.place.require(fits, || format!("{name} takes one value, or {width}"))?;
        let lanes = 0..self.value.len().max(member.element.lanes());
        let each = lanes.map(|lane| self.value.get(lane).unwrap_or(&self.value[0]));
        if self.value.iter().any(|value| value.is_formula(scope)) {
            let formulas = each.map(|value| value.formula(scope)).collect::<Result<Vec<_>>>()?;
            // Most mistakes show at one of the ends, before anything runs.
            for index in [0, count - 1] {
                formulas[index % formulas.len()].number(index / member.numbers(), 0.5, scalar)?;
            }
            return Ok(Contents::Computed(formulas));
        }
        let numbers = each.map(|value| value.fitting(name, scalar, 0, scope)).collect::<Result<Vec<_>>>()?;
        let bytes =
            numbers.into_iter().flat_map(|number| scalar.encode(number).into_iter().take(scalar.bytes));
        Ok(Contents::Repeated(bytes.collect()))
    }

    /// `usual` is the range if there is none, and `count` how many numbers there are.
    pub(super) fn contents(
        &self,
        name: &str,
        member: &Member,
        usual: [i64; 2],
        count: usize,
        scope: &Scope,
    ) -> Result<Contents> {
        if self.has_value() {
            return self.value(name, member, count, scope);
        }
        let (scalar, distribution) =
            (member.element.scalar, self.distribution.unwrap_or(Distribution::Uniform));
        let ends = match &self.range[..] {
            [least, end] => {
                let inset = (distribution != Distribution::Offsets).into();
                [least.fitting(name, scalar, 0, scope)?, end.fitting(name, scalar, inset, scope)?]
            }
            _ => usual.map(Number::Whole),
        };
        self.place.require(
            ends[0].real() < ends[1].real(),
            || "a range's end is left out of it, and must lie above its start",
        )?;
        let moment = |given: &Option<Expression>, usual| {
            given.as_ref().map_or(Ok(usual), |own| own.number(scope).map(Number::real))
        };
        let wrong_type = |needs: &str| {
            Err(self.place.error(format!("{name} is {}, and that distribution needs {needs}", scalar.name)))
        };
        match (distribution, ends) {
            (Distribution::Uniform, _) => Ok(Contents::Uniform(ends)),
            (Distribution::Sorted, _) => Ok(Contents::Sorted(ends)),
            (Distribution::Offsets, [Number::Whole(first), Number::Whole(last)]) => {
                Ok(Contents::Offsets([first, last]))
            }
            (Distribution::Offsets, _) => wrong_type("whole numbers"),
            (Distribution::Normal, _) if !scalar.is_float() => wrong_type("floats"),
            (Distribution::Normal, _) => Ok(Contents::Normal {
                mean: moment(&self.mean, 0.0)?,
                deviation: moment(&self.deviation, 1.0)?,
            }),
            _ if scalar.is_float() || !scalar.holds(Number::Whole(count as i64 - 1)) => {
                wrong_type(&format!("whole numbers up to {}", count - 1))
            }
            _ => Ok(Contents::Permutation),
        }
    }
}
