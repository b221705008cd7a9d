//! Arithmetic over sizes and knobs, whose errors name their line.

use anyhow::{Result, anyhow};
use common::base::count;
use common::base::error::BadInput;
use common::base::text::{abridged, printable};
use evalexpr::{
    ContextWithMutableFunctions, ContextWithMutableVariables, EvalexprError, Function, HashMapContext,
    IterateVariablesContext, Node, Operator, Value,
};
use std::fmt;
use std::rc::Rc;

/// The parser recurses, so it must not be given endless brackets.
const LONGEST: usize = 500;

/// A line of a manifest.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub file: Rc<str>,
    pub line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Whole(i64),
    Real(f64),
}

#[derive(Clone, Debug)]
pub struct Expression {
    text: String,
    pub place: Place,
}

/// The sizes and knobs that have values.
#[derive(Clone)]
pub struct Scope(HashMapContext);

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}, line {}", self.file, self.line)
    }
}

impl Place {
    pub fn error(&self, problem: impl fmt::Display) -> anyhow::Error {
        anyhow!(BadInput(printable(&abridged(&format!("{self}: {problem}")))))
    }

    pub fn require<T: fmt::Display>(&self, holds: bool, problem: impl FnOnce() -> T) -> Result<()> {
        if holds { Ok(()) } else { Err(self.error(problem())) }
    }
}

impl Number {
    /// A real with nothing after its point counts as whole.
    fn of(real: f64) -> Self {
        if real.fract() == 0.0 && real.abs() < 9.2e18 { Self::Whole(real as i64) } else { Self::Real(real) }
    }

    pub fn real(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Real(real) => real,
        }
    }
}

impl Default for Scope {
    fn default() -> Self {
        let rounding = |is_scaled: bool| {
            Function::new(move |both| {
                let both = both.as_fixed_len_tuple(2)?;
                let (number, step) = (both[0].as_int()?, both[1].as_int()?);
                let count = number.checked_add(step.max(1) - 1).and_then(|raised| raised.checked_div(step));
                let rounded = count.and_then(|count| count.checked_mul(if is_scaled { step } else { 1 }));
                rounded
                    .map(Value::Int)
                    .ok_or(EvalexprError::DivisionError { dividend: number.into(), divisor: step.into() })
            })
        };
        let mut context = HashMapContext::new();
        for (name, is_scaled) in [("ceil_div", false), ("round_up", true)] {
            // This kind of context refuses no function.
            let _ = context.set_function(name.into(), rounding(is_scaled));
        }
        Self(context)
    }
}

impl Scope {
    pub fn set(&mut self, name: &str, value: i64) {
        // It refuses only a value of another type, and all are whole.
        let _ = self.0.set_value(name.into(), value.into());
    }

    fn explain(&self, error: &EvalexprError) -> String {
        use EvalexprError::*;
        match error {
            VariableIdentifierNotFound(name) => {
                let mut known: Vec<_> = self.0.iter_variable_names().collect();
                known.sort();
                let cure = if known.is_empty() {
                    "add it to [sizes]".into()
                } else {
                    format!("choose from {}", known.join(", "))
                };
                format!("no size or knob is called {name} here; {cure}")
            }
            FunctionIdentifierNotFound(name) => {
                format!(
                    "no function is called {name}; there are ceil_div, round_up, min and max, and && joins conditions"
                )
            }
            DivisionError { divisor, .. } | ModulationError { divisor, .. }
                if divisor.as_number() == Ok(0.0) =>
            {
                "it divides by zero; change the sizes or the knobs".into()
            }
            AdditionError { .. }
            | SubtractionError { .. }
            | MultiplicationError { .. }
            | DivisionError { .. } => "it overflows 64 bits; use smaller sizes".into(),
            _ => "it is no expression; write one as in C, with ^ for a power, such as 2^20 * (n + 1)".into(),
        }
    }

    /// The library takes every power for a real, which would then divide and compare as one.
    fn fold_powers(&self, node: &mut Node) -> Result<(), EvalexprError> {
        node.children_mut().iter_mut().try_for_each(|child| self.fold_powers(child))?;
        if *node.operator() == Operator::Exp
            && let Number::Whole(whole) = Number::of(node.eval_number_with_context(&self.0)?)
        {
            *node.operator_mut() = Operator::Const { value: whole.into() };
            node.children_mut().clear();
        }
        Ok(())
    }
}

impl Expression {
    pub fn new(value: &toml::Value, place: Place) -> Result<Self> {
        let text = match value {
            toml::Value::Integer(whole) => whole.to_string(),
            toml::Value::Float(real) => format!("{real:e}"),
            toml::Value::String(text) if text.len() <= LONGEST => text.clone(),
            toml::Value::String(_) => {
                return Err(place.error(format!(
                    "an expression is over {LONGEST} letters long; name its parts in [sizes]"
                )));
            }
            other => {
                return Err(place.error(format!(
                    "a number or an expression in quotes belongs here, and not this {}",
                    other.type_str()
                )));
            }
        };
        Ok(Self { text, place })
    }

    /// A list of them, or one alone.
    pub fn list(value: &toml::Value, place: &Place) -> Result<Vec<Self>> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().map(|item| Self::new(item, place.clone())).collect()
    }

    pub fn error(&self, problem: impl fmt::Display) -> anyhow::Error {
        self.place.error(format!("in {:?}, {problem}", self.text))
    }

    fn value(&self, scope: &Scope) -> Result<Value> {
        let evaluate = || {
            let mut tree = evalexpr::build_operator_tree(&self.text)?;
            scope.fold_powers(&mut tree)?;
            tree.eval_with_context(&scope.0)
        };
        match count::parse(&self.text).ok().and_then(|count| i64::try_from(count).ok()) {
            Some(count) => Ok(count.into()),
            None => evaluate().map_err(|error| self.error(scope.explain(&error))),
        }
    }

    pub fn number(&self, scope: &Scope) -> Result<Number> {
        match self.value(scope)? {
            Value::Int(whole) => Ok(Number::Whole(whole)),
            Value::Float(real) if real.is_finite() => Ok(Number::of(real)),
            Value::Float(_) => {
                Err(self.error("it divides by zero or overflows; change the sizes or the knobs"))
            }
            _ => Err(self.error("the result is no number")),
        }
    }

    pub fn whole(&self, scope: &Scope) -> Result<i64> {
        match self.number(scope)? {
            Number::Whole(whole) => Ok(whole),
            Number::Real(real) if real.fract() == 0.0 => {
                Err(self.error("it overflows 64 bits; use smaller sizes"))
            }
            Number::Real(real) => {
                Err(self.error(format!("the result is {real}, and must be a whole number")))
            }
        }
    }

    pub fn at_least(&self, least: i64, scope: &Scope) -> Result<usize> {
        match self.whole(scope)? {
            whole if whole >= least => Ok(whole as usize),
            whole => Err(self.error(format!("the result is {whole}, and must be at least {least}"))),
        }
    }

    pub fn holds(&self, scope: &Scope) -> Result<bool> {
        self.value(scope)?
            .as_boolean()
            .map_err(|_| self.error("the result must be true or false, as in A * B <= 256"))
    }
}
