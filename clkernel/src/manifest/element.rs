//! OpenCL C's types of number, and their bytes.

use half::f16;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scalar {
    pub name: &'static str,
    pub class: Class,
    pub bytes: usize,
}

/// A scalar, or a vector of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Element {
    pub scalar: Scalar,
    pub width: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Whole(i64),
    Real(f64),
}

impl Number {
    /// A real with nothing after its point counts as whole.
    pub(super) fn of(real: f64) -> Self {
        if real.fract() == 0.0 && real.abs() < 9.2e18 { Self::Whole(real as i64) } else { Self::Real(real) }
    }

    pub fn real(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Real(real) => real,
        }
    }
}

const fn scalar(name: &'static str, class: Class, bytes: usize) -> Scalar {
    Scalar { name, class, bytes }
}

pub const SCALARS: [Scalar; 11] = [
    scalar("char", Class::Signed, 1),
    scalar("uchar", Class::Unsigned, 1),
    scalar("short", Class::Signed, 2),
    scalar("ushort", Class::Unsigned, 2),
    scalar("int", Class::Signed, 4),
    scalar("uint", Class::Unsigned, 4),
    scalar("long", Class::Signed, 8),
    scalar("ulong", Class::Unsigned, 8),
    scalar("half", Class::Float, 2),
    scalar("float", Class::Float, 4),
    scalar("double", Class::Float, 8),
];

impl Scalar {
    pub fn is_float(self) -> bool {
        self.class == Class::Float
    }

    /// Wide enough for sums in another order, and too narrow for the next lower precision.
    pub fn default_tolerance(self) -> f64 {
        match (self.class, self.bytes) {
            (Class::Float, 2) => 4e-3,
            (Class::Float, 4) => 5e-5,
            (Class::Float, _) => 1e-12,
            _ => 0.0,
        }
    }

    /// The gap between 1 and the next float.
    pub fn epsilon(self) -> f64 {
        match self.bytes {
            2 => f16::EPSILON.to_f64(),
            4 => f32::EPSILON.into(),
            _ => f64::EPSILON,
        }
    }

    /// The gap between a number and the next of this type.
    pub fn ulp(self, real: f64) -> f64 {
        let least_normal = match (self.class, self.bytes) {
            (Class::Float, 2) => f16::MIN_POSITIVE.to_f64(),
            (Class::Float, 4) => f32::MIN_POSITIVE.into(),
            (Class::Float, _) => f64::MIN_POSITIVE,
            _ => return 1.0,
        };
        let power_of_two = f64::from_bits(real.abs().max(least_normal).to_bits() & f64::INFINITY.to_bits());
        power_of_two * self.epsilon()
    }

    pub fn holds(self, number: Number) -> bool {
        let bits = 8 * self.bytes as u32;
        match (self.class, number) {
            (Class::Float, _) => self.real(&self.encode(number)).is_finite(),
            (Class::Signed, Number::Whole(whole)) => {
                (-(1 << (bits - 1))..1i128 << (bits - 1)).contains(&whole.into())
            }
            (Class::Unsigned, Number::Whole(whole)) => (0..1i128 << bits).contains(&whole.into()),
            _ => false,
        }
    }

    /// Its bytes are the first of these.
    #[inline]
    pub fn encode(self, number: Number) -> [u8; 8] {
        let bits = match (self.class, self.bytes, number) {
            (Class::Float, 2, _) => f16::from_f64(number.real()).to_bits().into(),
            (Class::Float, 4, _) => (number.real() as f32).to_bits().into(),
            (Class::Float, ..) => number.real().to_bits(),
            (.., Number::Whole(whole)) => whole as u64,
            (.., Number::Real(real)) => real as u64,
        };
        bits.to_le_bytes()
    }

    #[inline]
    fn bits(self, bytes: &[u8]) -> u64 {
        bytes[..self.bytes].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    #[inline]
    pub fn whole(self, bytes: &[u8]) -> i128 {
        let spare = 64 - 8 * self.bytes;
        if self.class == Class::Signed {
            ((self.bits(bytes) << spare) as i64 >> spare).into()
        } else {
            self.bits(bytes).into()
        }
    }

    #[inline]
    pub fn real(self, bytes: &[u8]) -> f64 {
        match (self.class, self.bytes) {
            (Class::Float, 2) => f16::from_bits(self.bits(bytes) as u16).to_f64(),
            (Class::Float, 4) => f32::from_bits(self.bits(bytes) as u32).into(),
            (Class::Float, _) => f64::from_bits(self.bits(bytes)),
            _ => self.whole(bytes) as f64,
        }
    }

    pub fn show(self, bytes: &[u8]) -> String {
        match (self.class, self.bytes) {
            (Class::Float, 8) => format!("{:?}", self.real(bytes)),
            (Class::Float, _) => format!("{:?}", self.real(bytes) as f32),
            _ => self.whole(bytes).to_string(),
        }
    }
}

impl Element {
    pub fn all() -> impl Iterator<Item = Self> {
        SCALARS.into_iter().flat_map(|scalar| [1, 2, 3, 4, 8, 16].map(|width| Self { scalar, width }))
    }

    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim().replace("unsigned ", "u");
        Self::all().find(|element| element.to_string() == name)
    }

    /// A vector of three takes the room of four.
    pub fn lanes(self) -> usize {
        self.width.next_power_of_two()
    }

    pub fn bytes(self) -> usize {
        self.lanes() * self.scalar.bytes
    }
}

impl fmt::Display for Element {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.scalar.name)?;
        if self.width > 1 { write!(formatter, "{}", self.width) } else { Ok(()) }
    }
}
