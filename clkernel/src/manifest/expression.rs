//! Arithmetic over sizes and knobs, whose errors name their line.

use crate::manifest::element::{Number, Scalar};
use anyhow::{Result, anyhow};
use common::base::count;
use common::base::error::BadInput;
use common::base::text::{abridged, printable};
use evalexpr::{
    Context, ContextWithMutableFunctions, ContextWithMutableVariables, EvalexprError, Function,
    HashMapContext, IterateVariablesContext, Node, Operator, Value,
};
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

/// The parser recurses, so it must not be given endless brackets.
const LONGEST: usize = 500;

/// In a buffer's value: the element's index, and a seeded number from 0 up to 1.
const INDEX: &str = "i";
const RANDOM: &str = "random";
type RealFunction = fn(f64) -> f64;
const FUNCTIONS: [(&str, RealFunction); 6] = [
    ("abs", f64::abs),
    ("log2", f64::log2),
    ("sqrt", f64::sqrt),
    ("exp", f64::exp),
    ("sin", f64::sin),
    ("cos", f64::cos),
];
/// C's operators that expressions lack, each with what to write in its place.
const LACKING: [(&str, &str); 5] = [
    ("?", "if(condition, a, b)"),
    ("<<", "a * 2^b"),
    (">>", "floor(a / 2^b)"),
    ("&", "bitand(a, b)"),
    ("|", "bitor(a, b)"),
];

/// Finds the line of a span of the manifest.
pub type Locate<'a> = &'a dyn Fn(Range<usize>) -> Place;

/// A line of a manifest.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub file: Arc<str>,
    pub line: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    text: String,
    pub place: Place,
}

/// An expression of an element's index, in which the sizes and knobs have become numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct Formula {
    expression: Expression,
    tree: Node,
}

/// What a formula's variables are for one element.
struct Variables([Value; 2]);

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

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        match number {
            Number::Whole(whole) => whole.into(),
            Number::Real(real) => real.into(),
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
        for (name, function) in FUNCTIONS {
            let whole_if_so = move |value: &Value| Ok(Number::of(function(value.as_number()?)).into());
            let _ = context.set_function(name.into(), Function::new(whole_if_so));
        }
        // The library's own would give a real, which then divides as one.
        let _ = context.set_function(
            "floor".into(),
            Function::new(|value| Ok(Number::of(value.as_number()?.floor()).into())),
        );
        Self(context)
    }
}

impl Scope {
    pub fn set(&mut self, name: &str, value: i64) {
        // It refuses only a value of another type, and all are whole.
        let _ = self.0.set_value(name.into(), value.into());
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.get_value(name).is_some()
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
                    "no function is called {name}; there are ceil_div, round_up, min, max, floor, if, abs, log2, sqrt, exp, sin, cos, bitand, bitor and bitxor, and && joins conditions"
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
            ExpectedNumber { actual: Value::Boolean(_) }
            | ExpectedNumberOrString { actual: Value::Boolean(_) } => {
                "it calculates with a condition; write if(condition, 1, 0)".into()
            }
            ExpectedBoolean { .. } => {
                "it takes a number for a condition; compare it, as in n % 2 != 0".into()
            }
            _ => "it is no expression; write one as in C, with ^ for a power, such as 2^20 * (n + 1)".into(),
        }
    }

    /// A size of the same name comes first.
    fn is_of_element(&self, name: &str) -> bool {
        [INDEX, RANDOM].contains(&name) && !self.has(name)
    }

    fn put_in_values(&self, node: &mut Node) {
        node.children_mut().iter_mut().for_each(|child| self.put_in_values(child));
        if let Operator::VariableIdentifierRead { identifier } = node.operator()
            && let Some(value) = self.0.get_value(identifier)
        {
            *node.operator_mut() = Operator::Const { value: value.clone() };
        }
    }

    /// The library takes every power for a real, which would then divide and compare as one.
    fn fold_powers(&self, node: &mut Node) -> Result<(), EvalexprError> {
        node.children_mut().iter_mut().try_for_each(|child| self.fold_powers(child))?;
        if *node.operator() == Operator::Exp
            && !node.iter_variable_identifiers().any(|name| self.is_of_element(name))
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
        let (singles, own) = (text.replace("&&", "").replace("||", ""), Self { text, place });
        match LACKING.iter().find(|(operator, _)| singles.contains(operator)) {
            Some((operator, cure)) => {
                Err(own.error(format!("there is no operator {operator}; write {cure}")))
            }
            None => Ok(own),
        }
    }

    /// A list of them, or one alone.
    pub fn list(value: &toml::Value, place: &Place) -> Result<Vec<Self>> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().map(|item| Self::new(item, place.clone())).collect()
    }

    pub fn text(&self) -> &str {
        &self.text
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
        self.as_number(self.value(scope)?)
    }

    /// Its value, as one of `name`'s numbers. `inset` is 1 for the end of a range, which is left out of it.
    pub fn fitting(&self, name: &str, scalar: Scalar, inset: i64, scope: &Scope) -> Result<Number> {
        let number = self.number(scope)?;
        let last = if let Number::Whole(whole) = number {
            Number::Whole(whole.saturating_sub(inset))
        } else {
            number
        };
        let problem = || {
            self.error(format!(
                "{} does not fit {name}'s type, {}; use another type or size",
                number.real(),
                scalar.name
            ))
        };
        scalar.holds(last).then_some(number).ok_or_else(problem)
    }

    /// Whether it uses any such name.
    pub fn uses(&self, is_such: impl Fn(&str) -> bool) -> bool {
        evalexpr::build_operator_tree(&self.text)
            .is_ok_and(|tree| tree.iter_variable_identifiers().any(is_such))
    }

    /// Whether its value differs from one element to the next.
    pub fn is_formula(&self, scope: &Scope) -> bool {
        self.uses(|name| scope.is_of_element(name))
    }

    pub fn formula(&self, scope: &Scope) -> Result<Formula> {
        let tree = || {
            let mut tree = evalexpr::build_operator_tree(&self.text)?;
            scope.fold_powers(&mut tree)?;
            scope.put_in_values(&mut tree);
            tree.eval_with_context(&Variables([0.into(), 0.5.into()])).map(|_| tree)
        };
        Ok(Formula {
            tree: tree().map_err(|error| self.error(scope.explain(&error)))?,
            expression: self.clone(),
        })
    }

    fn as_number(&self, value: Value) -> Result<Number> {
        match value {
            Value::Int(whole) => Ok(Number::Whole(whole)),
            Value::Boolean(holds) => Ok(Number::Whole(holds.into())),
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

impl Formula {
    pub fn is_random(&self) -> bool {
        self.tree.iter_variable_identifiers().any(|name| name == RANDOM)
    }

    pub fn number(&self, index: usize, random: f64, scalar: Scalar) -> Result<Number> {
        let problem = |problem: String| self.expression.error(format!("where i is {index}, {problem}"));
        let value = self.tree.eval_with_context(&Variables([(index as i64).into(), random.into()]));
        let number =
            self.expression.as_number(value.map_err(|error| problem(Scope::default().explain(&error)))?)?;
        let cure = if scalar.is_float() { "" } else { ", or floor(…)" };
        scalar.holds(number).then_some(number).ok_or_else(|| {
            problem(format!("{} is no {}; use another type{cure}", number.real(), scalar.name))
        })
    }
}

impl Context for Variables {
    fn get_value(&self, name: &str) -> Option<&Value> {
        [INDEX, RANDOM].iter().position(|&own| own == name).map(|position| &self.0[position])
    }

    fn call_function(&self, name: &str, argument: &Value) -> Result<Value, EvalexprError> {
        static PLAIN: LazyLock<Scope> = LazyLock::new(Scope::default);
        PLAIN.0.call_function(name, argument)
    }

    fn are_builtin_functions_disabled(&self) -> bool {
        false
    }

    fn set_builtin_functions_disabled(&mut self, _: bool) -> Result<(), EvalexprError> {
        Err(EvalexprError::BuiltinFunctionsCannotBeDisabled)
    }
}
