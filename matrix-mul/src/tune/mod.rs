//! Finding, keeping and using the best knobs for a device.

mod file;
pub mod saved;
pub mod search;
pub mod space;

#[cfg(test)]
mod tests;
