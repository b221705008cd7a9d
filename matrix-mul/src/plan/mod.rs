//! How a product is to run, from a device's facts, the shape, the format and the knobs. Nothing here touches a device.

mod cost;
pub mod cost_constants;
mod cpu;
pub mod data;
mod direct;
pub mod facts;
pub mod knobs;
pub mod layer;
mod pipeline;
mod split_k;
pub mod teaching;
mod tensor;
mod tilings;
mod transposing;
pub mod tunable;
mod tuned;

#[cfg(test)]
pub mod samples;
#[cfg(test)]
mod tests;
