//! Values with no structure that a kernel could use. Each depends on nothing but its number.

/// Bits that look random.
#[inline]
pub fn scramble(number: u64) -> u64 {
    const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    let hash = number.wrapping_add(1).wrapping_mul(MULTIPLIER);
    (hash ^ (hash >> 32)).wrapping_mul(MULTIPLIER)
}

/// Either sign, and a magnitude from 1 to 2 with this many random bits after the point.
#[inline]
pub fn with_bits(number: u64, fraction_bits: u32) -> f64 {
    let hash = scramble(number);
    let fraction = hash << 1 >> (64 - fraction_bits) << (52 - fraction_bits);
    f64::from_bits(hash & 1 << 63 | 1f64.to_bits() | fraction)
}

/// The same with every bit, times a power of two from 2^`least` to 2^`most`.
#[inline]
pub fn spanning(number: u64, least: i32, most: i32) -> f64 {
    let step = ((scramble(!number) >> 32) * (most - least + 1) as u64) >> 32;
    with_bits(number, 52) * f64::from_bits(((1023 + least) as u64 + step) << 52)
}

/// Signed and bell-shaped, with a deviation of 1: the sum of four uniform draws.
#[inline]
pub fn bell(number: u64) -> f32 {
    let bits = scramble(scramble(number));
    let sum: u64 = (0..4).map(|quarter| bits >> (16 * quarter) & 0xffff).sum();
    (sum as f32 - 131_070.0) / 37_837.2
}
