//! Finding, keeping and using the best knobs for a device, and fitting the cost models.

mod file;
pub mod fit;
pub mod saved;
pub mod search;
pub mod space;
pub mod timings;

#[cfg(test)]
mod tests;
