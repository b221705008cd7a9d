//! A rate or a time, in a unit that suits its size.

use common::results::role::Quantity;
use std::fmt;

const PREFIXES: [(f64, &str); 9] = [
    (1e-9, "n"),
    (1e-6, "\u{b5}"),
    (1e-3, "m"),
    (1.0, ""),
    (1e3, "k"),
    (1e6, "M"),
    (1e9, "G"),
    (1e12, "T"),
    (1e15, "P"),
];

#[derive(Clone, Debug)]
pub struct Amount {
    /// In the unit, which has no prefix.
    value: f64,
    unit: String,
}

/// A value to three significant digits.
pub fn rounded(value: f64) -> String {
    // Rounding comes first, since it can add a digit.
    let value: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    match value.abs().log10().floor() as i32 {
        magnitude @ -5..7 => format!("{value:.*}", (2 - magnitude).max(0) as usize),
        _ => format!("{value:.0e}"),
    }
}

impl Amount {
    pub fn seconds(value: f64) -> Self {
        Self { value, unit: "s".into() }
    }

    /// From a rate as results give it: in billions, unless it counts tokens or iterations.
    pub fn of_rate(rate: f64, quantity: Quantity, unit: &str) -> Self {
        match quantity {
            Quantity::Time | Quantity::Latency => Self::seconds(rate.recip()),
            _ => Self::in_unit(rate, unit),
        }
    }

    /// Only the unit's last word counts, and its prefix is G or none.
    pub fn in_unit(value: f64, unit: &str) -> Self {
        let last_word = unit.rsplit(' ').next().unwrap_or(unit);
        match last_word.strip_prefix('G') {
            Some(unit) => Self { value: 1e9 * value, unit: unit.into() },
            None => Self { value, unit: last_word.into() },
        }
    }

    /// In its unit, with no prefix.
    pub fn parts(&self) -> (f64, &str) {
        (self.value, &self.unit)
    }

    fn prefix(&self) -> (f64, &'static str) {
        // Nobody says kilotokens.
        if self.unit.starts_with("tokens") {
            return (1.0, "");
        }
        PREFIXES.into_iter().rfind(|prefix| self.value >= 0.9995 * prefix.0).unwrap_or(PREFIXES[0])
    }

    pub fn scaled_unit(&self) -> String {
        format!("{}{}", self.prefix().1, self.unit)
    }

    /// The number alone, in the scaled unit of another amount, and short enough for a narrow column.
    pub fn in_unit_of(&self, other: &Self) -> String {
        let number = self.value / other.prefix().0;
        if (0.001..0.1).contains(&number) { format!("{number:.3}") } else { rounded(number) }
    }

    /// One whose unit suits them all: the geometric mean of the least and the largest.
    pub fn middle(amounts: &[Self]) -> Option<Self> {
        let values = || amounts.iter().map(|amount| amount.value);
        let value = (values().reduce(f64::min)? * values().reduce(f64::max)?).sqrt();
        Some(Self { value, ..amounts[0].clone() })
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", rounded(self.value / self.prefix().0), self.scaled_unit())
    }
}

#[test]
fn units_scale_and_rounding_carries() {
    let shown = |rate, quantity, unit| Amount::of_rate(rate, quantity, unit).to_string();
    assert_eq!(shown(43820.0, Quantity::Operations, "tensor-equivalent GFLOP/s"), "43.8 TFLOP/s");
    assert_eq!(shown(999.7, Quantity::Bytes, "GB/s"), "1.00 TB/s");
    assert_eq!(shown(0.09997, Quantity::Operations, "GOP/s"), "100 MOP/s");
    assert_eq!(shown(42_130.0, Quantity::Tokens, "tokens/s"), "42100 tokens/s");
    assert_eq!(shown(0.007_969, Quantity::Tokens, "tokens/s"), "0.00797 tokens/s");
    assert_eq!(shown(4e5, Quantity::Time, "launches/s"), "2.50 \u{b5}s");
}
