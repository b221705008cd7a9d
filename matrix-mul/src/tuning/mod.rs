//! Finding, keeping and using the best parameters of `tuned` for a device.

mod file;
mod search;

pub use search::search;

use crate::tuned;
use crate::workload::{Operands, Steps};
use anyhow::Result;
use common::real::Real;
use common::target::{Config, Target};
use common::warn;

/// Builds `tuned` with saved parameters if there are any that work, and otherwise with the defaults.
pub fn steps<T: Real>(target: &Target, operands: &Operands<T>, config: &mut Config) -> Result<Steps<T>> {
    let Some(path) = file::path(target.device) else { return tuned::steps(target, operands, config) };
    let with_saved = || {
        let Some(knobs) =
            file::TuningFile::load(&path, target.device)?.knobs_for::<T>(target, operands.shape)?
        else {
            return Ok(None);
        };
        let mut config = config.clone();
        config.prefer(&knobs);
        config.note("tuning_file", path.display().to_string());
        anyhow::Ok(Some((tuned::steps(target, operands, &mut config)?, config)))
    };
    match with_saved() {
        Ok(Some((steps, saved))) => {
            *config = saved;
            return Ok(steps);
        }
        Ok(None) => {}
        Err(error) => {
            warn!("ignoring the tuning file {}: {error:#}; delete it or run --tune", path.display())
        }
    }
    tuned::steps(target, operands, config)
}
