//! Running a variant as the tuning file says.

use crate::launch::kernels::Kernels;
use crate::tune::file::{self, TuningFile};
use crate::tune::space::Subject;
use common::cl::Arg;
use common::kernel::config::Config;
use common::kernel::target::Target;
use common::warn;

/// `None` where nothing is saved for this product, or what is saved does not work.
pub fn build(
    target: &Target,
    subject: &Subject,
    operands: &[[Arg; 3]],
    config: &mut Config,
) -> Option<Kernels> {
    // A product that only `--set` makes possible has no tuning.
    subject.units.family(subject.facts, subject.gemm, &mut Config::default()).ok()?;
    let path = file::path(target.device)?;
    let mut with_saved = || {
        let file = TuningFile::load(&path, target.device)?;
        let Some(knobs) = file.knobs_for(subject, target.sources.digest_of_edits().as_deref())? else {
            return Ok(None);
        };
        let mut saved = target.config();
        saved.prefer(&knobs);
        saved.note("tuning_file", path.display().to_string());
        Kernels::build(target, &subject.units.plan(subject.facts, subject.gemm, saved)?, operands, config)
            .map(Some)
    };
    with_saved().unwrap_or_else(|error: anyhow::Error| {
        warn!("ignoring the tuning file {}: {error:#}; delete it or run --tune", path.display());
        None
    })
}
