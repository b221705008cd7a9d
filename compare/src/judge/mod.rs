//! What the rows say. Every verdict is decided here, and `report` only lays it out.

mod absences;
pub mod analysis;
pub mod contrast;
pub mod decision;
pub mod events;
mod expectations;
pub mod fleet;
pub mod fleet_gate;
pub mod gate;
pub mod health;
pub mod history;
pub mod hosts;
mod losses;
pub mod matchup;
pub mod nightly_gate;
pub mod overview;
pub mod rack;
pub mod scorecard;
pub mod soak;
pub mod standings;
pub mod summary;
pub mod trend;
pub mod units;
