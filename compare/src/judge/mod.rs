//! What the rows say.

pub mod analysis;
pub mod figures;
pub mod findings;
pub mod fleet;
pub mod gate;
pub mod history;
pub mod matchup;
pub mod nightly_gate;
pub mod scorecard;
pub mod trend;

mod absences;
mod expectations;
pub mod hosts;
mod losses;
pub mod units;
