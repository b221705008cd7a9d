//! The meaning of `--device`.

use crate::base::error::BadInput;
use crate::device::description::Device;
use crate::device::discovery::ENABLE_RUSTICL;
use crate::results::record::DeviceRecord;
use crate::warn;
use anyhow::{Result, bail};
use std::cmp::Reverse;

/// The devices that `choice` names. Those too old to use are passed over where others remain.
pub fn select<'a>(devices: &'a [Device], choice: &str) -> Result<Vec<&'a Device>> {
    let is_kind =
        ["default", "all", "cpu", "gpu"].iter().any(|kind| choice.trim().eq_ignore_ascii_case(kind));
    let mut candidates: Vec<_> = devices.iter().collect();
    if is_kind && devices.iter().any(|device| device.obsolescence().is_none()) {
        candidates.retain(|device| {
            device.obsolescence().inspect(|why| warn!("passing over a device: {why}")).is_none()
        });
    }
    let records: Vec<_> = candidates.iter().map(|device| &device.record).collect();
    let merit = |index: usize| (!candidates[index].shares_host_memory, candidates[index].compute_units());
    Ok(select_by(&records, choice, merit)?.into_iter().map(|index| candidates[index]).collect())
}

fn select_by<M: Ord>(
    devices: &[&DeviceRecord],
    choice: &str,
    merit: impl Fn(usize) -> M,
) -> Result<Vec<usize>> {
    let wanted = choice.trim().to_lowercase();
    let matching = |test: &dyn Fn(&DeviceRecord) -> bool| -> Vec<usize> {
        (0..devices.len()).filter(|&index| test(devices[index])).collect()
    };
    let best = |kind: &str| {
        let of_kind = matching(&|device| device.kind == kind);
        of_kind.into_iter().min_by_key(|&index| Reverse(merit(index)))
    };
    let found = match (wanted.as_str(), wanted.parse::<u32>()) {
        ("all", _) => return Ok(matching(&|_| true)),
        ("default", _) => vec![best("gpu").or_else(|| best("cpu")).unwrap_or(0)],
        ("cpu" | "gpu", _) => best(&wanted).into_iter().collect(),
        // Larger numbers are model names, as in "4090".
        (_, Ok(index)) if index < 100 => matching(&|device| device.index == index),
        _ => match matching(&|device| device.name.to_lowercase() == wanted) {
            exact if exact.len() == 1 => exact,
            _ => matching(&|device| {
                // Nobody calls PoCL by the name that it reports.
                let alias = if device.platform == crate::results::record::POCL { "pocl" } else { "" };
                [&device.name, &device.platform, alias]
                    .iter()
                    .any(|name| name.to_lowercase().contains(&wanted))
            }),
        },
    };
    let choices: String = devices.iter().map(|device| format!("\n  {device}")).collect();
    let refusal = |problem: &str| format!("{problem}; give --device the index of one of these:{choices}");
    match found.len() {
        1 => Ok(found),
        0 if wanted == "cpu" => bail!(refusal("there is no cpu device")),
        0 if wanted == "gpu" => bail!("{}\n{ENABLE_RUSTICL}", refusal("there is no gpu device")),
        0 => bail!(BadInput(refusal(&format!("no device matches {choice:?}")))),
        _ => bail!(BadInput(refusal(&format!("several devices match {choice:?}")))),
    }
}
