//! How far off a number may be.

use crate::manifest::element::Scalar;
use crate::manifest::expression::Place;
use anyhow::Result;
use std::fmt;
use toml::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    /// A share of the number's scale, or for a whole number the difference itself.
    Scaled(f64),
    Stated(Bounds),
}

/// The error may be as large as their sum.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bounds {
    absolute: f64,
    relative: f64,
    ulps: f64,
}

pub fn amount(value: Option<f64>, place: &Place) -> Result<f64> {
    let fitting = value.filter(|value| value.is_finite() && *value >= 0.0);
    fitting.ok_or_else(|| place.error("a tolerance or a scale is a number from 0 up, such as 1e-4"))
}

impl Tolerance {
    pub fn new(written: &Value, place: &Place) -> Result<Self> {
        let number =
            |value: &Value| amount(value.as_float().or(value.as_integer().map(|whole| whole as f64)), place);
        let Some(table) = written.as_table() else { return number(written).map(Self::Scaled) };
        let mut bounds = Bounds::default();
        for (key, value) in table {
            *match key.as_str() {
                "absolute" => &mut bounds.absolute,
                "relative" => &mut bounds.relative,
                "ulps" => &mut bounds.ulps,
                _ => {
                    return Err(place.error(format!(
                        "a tolerance has no {key}; choose from absolute, relative and ulps"
                    )));
                }
            } = number(value)?;
        }
        Ok(Self::Stated(bounds))
    }

    /// The largest error that passes, in the unit in which errors are reported.
    pub fn limit(self) -> f64 {
        if let Self::Scaled(limit) = self { limit } else { 1.0 }
    }
}

impl Bounds {
    pub fn allowed(self, scalar: Scalar, expected: f64) -> f64 {
        self.absolute + self.relative * expected.abs() + self.ulps * scalar.ulp(expected)
    }
}

/// As the end of "they differ".
impl fmt::Display for Tolerance {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let terms = match *self {
            Self::Scaled(limit) => vec![(limit, format!("{limit:e}"))],
            Self::Stated(Bounds { absolute, relative, ulps }) => vec![
                (absolute, format!("{absolute:e}")),
                (relative, format!("{relative:e} of their size")),
                (ulps, format!("{ulps} ulps")),
            ],
        };
        let terms: Vec<_> = terms.into_iter().filter(|term| term.0 > 0.0).map(|term| term.1).collect();
        if terms.is_empty() { Ok(()) } else { write!(formatter, " by over {}", terms.join(" plus ")) }
    }
}
