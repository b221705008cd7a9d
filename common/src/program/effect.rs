//! A run that did not use what the user changed is not about that change.

use crate::base::error::BadInput;
use crate::results::preview::Change;
use crate::results::record::Record;
use std::collections::BTreeSet;

/// Warns of the changes that no record shows, and fails on the first that the run needed.
pub fn require(changes: &BTreeSet<Change>, records: &[Record], may_fail: bool) -> anyhow::Result<()> {
    let (used, unused): (Vec<_>, Vec<_>) =
        changes.iter().partition(|change| records.iter().any(|record| change.shows_in(record)));
    for change in unused {
        if may_fail && change.is_needed(&used) {
            anyhow::bail!(BadInput(change.to_string()));
        }
        crate::warn!("{change}");
    }
    Ok(())
}
