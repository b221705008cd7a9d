//! The tuning file: one for each device and driver, in the user's cache folder.

use crate::problem::Shape;
use crate::tuned::{self, Knobs};
use anyhow::{Context, Result, bail, ensure};
use common::device::Device;
use common::output::atomic;
use common::target::Target;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

const VERSION: u64 = 1;
const LARGEST_FILE: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct TuningFile {
    version: u64,
    device: String,
    driver: String,
    entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// The shapes that it serves; see [`tuned::family`].
    pub family: String,
    /// The shape that it was found on.
    pub shape: Shape,
    pub knobs: Knobs,
    pub gflops: f64,
}

/// The file belongs to a later release, so it must not be replaced.
#[derive(Debug)]
pub struct Newer(u64);

impl fmt::Display for Newer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "it has version {}, and this release reads up to {VERSION}", self.0)
    }
}

pub fn path(device: &Device) -> Option<PathBuf> {
    let name = format!("{}-{}", device.record.name, device.record.driver).to_lowercase();
    let name: String =
        name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' }).take(200).collect();
    Some(common::host::cache_folder()?.join("clmark").join(format!("gemm-{name}.json")))
}

impl TuningFile {
    pub fn empty(device: &Device) -> Self {
        let record = device.record.clone();
        Self { version: VERSION, device: record.name, driver: record.driver, entries: Vec::new() }
    }

    fn parse(text: &str) -> Result<Self> {
        let value: serde_json::Value =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).context("it is damaged")?;
        if let Some(version) = value["version"].as_u64().filter(|&version| version > VERSION) {
            bail!(Newer(version));
        }
        serde_json::from_value(value).context("it is damaged")
    }

    /// A missing file reads as an empty one.
    pub fn load(path: &Path, device: &Device) -> Result<Self> {
        let Ok(found) = fs::metadata(path) else { return Ok(Self::empty(device)) };
        ensure!(found.is_file() && found.len() <= LARGEST_FILE, "it is not a small, plain file");
        let file = Self::parse(&fs::read_to_string(path)?)?;
        let record = &device.record;
        ensure!(
            (&file.device, &file.driver) == (&record.name, &record.driver),
            "it is for another device or driver"
        );
        Ok(file)
    }

    /// The parameters found on the nearest shape of the same family.
    pub fn knobs_for<T>(self, target: &Target, shape: Shape) -> Result<Option<Knobs>> {
        let family = tuned::family::<T>(target, shape);
        let distance = |entry: &Entry| -> f64 {
            let sides = [(entry.shape.m, shape.m), (entry.shape.k, shape.k), (entry.shape.n, shape.n)];
            sides.iter().map(|&(there, here)| (there as f64 / here as f64).ln().abs()).sum()
        };
        let kin = self.entries.into_iter().filter(|entry| entry.family == family);
        let Some(entry) = kin.min_by(|a, b| distance(a).total_cmp(&distance(b))) else { return Ok(None) };
        for (name, value) in &entry.knobs {
            let known = tuned::searchable::<T>(target, shape)
                .iter()
                .any(|knob| knob.0 == name && knob.1.contains(value));
            ensure!(known, "it is damaged: {name} cannot be {value}");
        }
        Ok(Some(entry.knobs))
    }

    pub fn save(&mut self, path: &Path, entry: Entry) -> Result<()> {
        self.entries.retain(|old| (&old.family, old.shape) != (&entry.family, entry.shape));
        self.entries.push(entry);
        let text = serde_json::to_string_pretty(self)? + "\n";
        let written = path
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| atomic::replace(path, text.as_bytes()));
        written.with_context(|| {
            format!("cannot write {}; set XDG_CACHE_HOME to a writable folder", path.display())
        })
    }
}

#[test]
fn version_1_opens_whole() {
    let text = include_str!("../../tests/fixtures/tuning-v1.json");
    let reopened = serde_json::to_value(TuningFile::parse(text).unwrap()).unwrap();
    assert_eq!(reopened, serde_json::from_str::<serde_json::Value>(text).unwrap());
}
