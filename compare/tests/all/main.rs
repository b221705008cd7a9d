//! The crate's tests, in one executable, since linking each takes seconds.

mod answers;
mod files;
mod fleets;
mod gate;
mod racks;
mod scorecard;
mod sensors;
mod setups;
mod support;
mod tidy;
mod verdicts;
