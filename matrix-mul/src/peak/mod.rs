//! The ceilings of the device's arithmetic.

pub mod fma;
pub mod unit;
