//! `--tune`: searching one variant's plans, and saving a winner.

use crate::tune::file::{self, Entry, TuningFile};
use crate::tune::space::Subject;
use anyhow::{Context, Result};
use common::base::text;
use common::device::Device;
use common::kernel::sources::Sources;
use common::measure::instance::Instance;
use common::say;
use common::tune::search::{self, Summary, Winner};
use common::tune::space::describe;
use common::tune::worker::Worker;

pub fn run(
    subject: &Subject,
    instance: &Instance,
    device: &Device,
    sources: &Sources,
    limit_s: f64,
) -> Result<()> {
    let path = file::path(device).context("there is no cache folder to save in; set XDG_CACHE_HOME")?;
    // A folder that cannot be written is better found before the search than after it.
    file::lock(&path)?;
    let edits = sources.digest_of_edits();
    let saved = TuningFile::load_to_change(&path, device)?.knobs_for(subject, edits.as_deref());
    let saved = saved.ok().flatten();
    let mut keep = |Winner { knobs, seconds, .. }: &Winner| {
        TuningFile::save(&path, device, Entry::new(subject, edits.as_deref(), knobs.clone(), *seconds)?)
    };
    let Summary { tried, failed, winner } = search::run(
        subject,
        &mut Worker::new(device, instance, limit_s),
        saved.as_ref(),
        limit_s,
        &mut keep,
    )?;
    let (name, in_use) = (instance.variant, if saved.is_some() { "the saved knobs" } else { "the default" });
    let tally = format!("Tried {tried} candidates for {name}, of which {failed} failed");
    match winner {
        Some(Winner { knobs, gain, .. }) => say!(
            "{tally}. The best is {} times as fast as the default, and is saved in {}:\n  {}",
            text::significant(gain),
            path.display(),
            describe(&knobs)
        ),
        None if tried < 2 => {
            say!("The time ran out before {name} had a rival, so nothing is saved; raise --tune-seconds")
        }
        None => say!("{tally}. None clearly beat {in_use}, so nothing is saved"),
    }
    Ok(())
}
