//! What each device of a soak runs.

use crate::args::Soak;
use crate::cases::list::{self, CaseLine};
use crate::cases::profile::Profile;
use crate::run::launcher::Launcher;
use anyhow::{Result, bail, ensure};
use common::results::record::DeviceRecord;

/// The hottest product, and the one for a device with no matrix units. A CPU's come first.
const PRODUCTS: [[&str; 2]; 2] = [
    ["matrix-mul --size 4096 --precision bf16 --variant tensor", "matrix-mul --size 2048 --variant tuned"],
    ["matrix-mul --size 8192 --precision bf16 --variant tensor", "matrix-mul --size 4096 --variant tuned"],
];
/// A product draws far more power than a stream, so it gets this many windows for each of the stream's.
const PRODUCT_WINDOWS: usize = 3;

/// A command line of a device's soak.
pub struct Line {
    /// The first that the device can run is taken.
    pub choices: Vec<CaseLine>,
    /// How many windows in a row each of its loads gets.
    pub windows: usize,
}

/// All that any device may run.
pub fn cases(args: &Soak) -> Result<Vec<CaseLine>> {
    ensure!(
        args.shared.profile == Profile::Quick && args.shared.only.is_empty(),
        "a soak has no --profile or --only; give --cases a file of your own loads"
    );
    if args.shared.cases.is_none() {
        let share = args.memory.map(|percent| format!(" {percent}%")).unwrap_or_default();
        let lines = format!("{}\nbabelstream --memory{share}", PRODUCTS.as_flattened().join("\n"));
        return list::parse(&lines, "the default load");
    }
    let cases = list::chosen(&args.shared)?;
    if let Some(case) = cases.iter().find(|case| case.climbs()) {
        bail!("{}: a soak keeps to one size, and --headline climbs; name a size", case.origin);
    }
    Ok(cases)
}

pub fn lines(args: &Soak, cases: &[CaseLine], device: &DeviceRecord) -> Vec<Line> {
    let is_default_product =
        |case: &CaseLine| args.shared.cases.is_none() && case.benchmark() == "matrix-mul";
    let (mut products, others): (Vec<_>, Vec<_>) = cases.iter().cloned().partition(is_default_product);
    products.retain(|case| PRODUCTS[usize::from(device.kind != "cpu")].contains(&&*case.words.to_string()));
    let product = (!products.is_empty()).then_some(Line { choices: products, windows: PRODUCT_WINDOWS });
    product
        .into_iter()
        .chain(others.into_iter().map(|case| Line { choices: vec![case], windows: 1 }))
        .collect()
}

/// A CPU leaves one of its threads to feed each other device.
pub fn launcher(shared: &Launcher, device: &DeviceRecord, all: &[DeviceRecord]) -> Launcher {
    let (mut own, others) = (shared.clone(), all.iter().filter(|other| other.kind != "cpu").count() as u32);
    own.device = device.index.to_string();
    if device.kind == "cpu" && others > 0 {
        own.threads = Some(device.compute_units.saturating_sub(others).max(1));
    }
    own
}
