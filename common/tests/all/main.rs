//! The crate's tests, in one executable, since linking each takes seconds.

mod harness;
mod ladder;
mod placement;
mod properties;
mod sampler;
mod search;
mod soak;
mod soundness;
