//! The tuning file: one for each device and driver, in the user's cache folder.

use crate::plan::facts::Product;
use crate::plan::knobs;
use crate::plan::tunable::Tunable;
use crate::problem::Shape;
use anyhow::{Context, Result, bail, ensure};
use common::base::input::{self, MEGABYTE};
use common::build::config::Config;
use common::device::Device;
use common::output::atomic;
use common::output::lock::Lock;
use common::tune::space::Knobs;
use common::warn;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct TuningFile {
    version: u64,
    device: String,
    driver: String,
    entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// The shapes that it serves; see [`Tunable::family`].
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
    Some(common::system::host::cache_folder()?.join("clmark").join(format!("gemm-{name}.json")))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}; set XDG_CACHE_HOME to a writable folder", path.display())
}

pub fn lock(path: &Path) -> Result<Lock> {
    Lock::on(path.parent().unwrap_or(path)).with_context(|| cannot_write(path))
}

/// What was found with edited kernels serves those alone.
pub fn family(variant: Tunable, product: Product, edits: Option<&str>) -> Result<String> {
    Ok(variant.family(product)? + &edits.map(|digest| format!(", kernels {digest}")).unwrap_or_default())
}

impl TuningFile {
    fn empty(device: &Device) -> Self {
        let record = device.record.clone();
        Self { version: VERSION, device: record.name, driver: record.driver, entries: Vec::new() }
    }

    fn parse(text: &str) -> Result<Self> {
        let value: serde_json::Value = serde_json::from_str(text).context("it is damaged")?;
        if let Some(version) = value["version"].as_u64().filter(|&version| version > VERSION) {
            bail!(Newer(version));
        }
        serde_json::from_value(value).context("it is damaged")
    }

    /// A missing file reads as an empty one.
    pub fn load(path: &Path, device: &Device) -> Result<Self> {
        if !path.exists() {
            return Ok(Self::empty(device));
        }
        let file = Self::parse(&input::plain_file(path, MEGABYTE)?)?;
        let record = &device.record;
        ensure!(
            (&file.device, &file.driver) == (&record.name, &record.driver),
            "it is for another device or driver"
        );
        Ok(file)
    }

    /// The parameters found on the nearest shape of the same family.
    pub fn knobs_for(self, variant: Tunable, product: Product, edits: Option<&str>) -> Result<Option<Knobs>> {
        // Edited kernels start from the stock ones' tuning, until they have their own.
        let (own, shape) = (family(variant, product, edits)?, product.shape);
        let has_own = self.entries.iter().any(|entry| entry.family == own);
        let family = if has_own { own } else { variant.family(product)? };
        let distance = |entry: &Entry| -> f64 {
            let sides = [(entry.shape.m, shape.m), (entry.shape.k, shape.k), (entry.shape.n, shape.n)];
            sides.iter().map(|&(there, here)| (there as f64 / here as f64).ln().abs()).sum()
        };
        let kin = self.entries.into_iter().filter(|entry| entry.family == family);
        let Some(mut entry) = kin.min_by(|a, b| distance(a).total_cmp(&distance(b))) else { return Ok(None) };
        for (name, value) in &entry.knobs {
            let known = knobs::ALL.iter().any(|knob| knob.name == name && knob.values.contains(*value));
            ensure!(known, "it is damaged: {name} cannot be {value}");
        }
        if entry.shape == shape {
            return Ok(Some(entry.knobs));
        }
        // Another shape takes the tiles, but neither another kernel nor another way to share out its work.
        entry.knobs.retain(|name, _| !knobs::is_bound_to_shape(name));
        let [usual, tuned] = [&Knobs::new(), &entry.knobs].map(|knobs| {
            let mut config = Config::default();
            config.prefer(knobs);
            variant.plan(product, config).ok().map(|plan| plan.files)
        });
        Ok((tuned == usual).then_some(entry.knobs))
    }

    /// Moves aside a file that cannot be read, and refuses one that a later release wrote.
    pub fn load_to_change(path: &Path, device: &Device) -> Result<Self> {
        Self::load(path, device).or_else(|error| {
            ensure!(
                !error.is::<Newer>(),
                "cannot tune into {}: {error}; upgrade, or delete it",
                path.display()
            );
            let aside = path.with_extension(format!("{}.old", std::process::id()));
            warn!("moving the tuning file to {}, since {error:#}", aside.display());
            fs::rename(path, aside).with_context(|| cannot_write(path))?;
            Ok(Self::empty(device))
        })
    }

    /// Reads the file again under a lock, since another search may have added to it.
    pub fn save(path: &Path, device: &Device, entry: Entry) -> Result<()> {
        let lock = lock(path)?;
        while !lock.try_take() {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        let mut file = Self::load_to_change(path, device)?;
        file.entries.retain(|old| (&old.family, old.shape) != (&entry.family, entry.shape));
        file.entries.push(entry);
        atomic::replace(path, (serde_json::to_string_pretty(&file)? + "\n").as_bytes())
            .with_context(|| cannot_write(path))
    }
}

#[test]
fn version_1_opens_whole() {
    let text = include_str!("../../tests/fixtures/tuning-v1.json");
    let reopened = serde_json::to_value(TuningFile::parse(text).unwrap()).unwrap();
    assert_eq!(reopened, serde_json::from_str::<serde_json::Value>(text).unwrap());
}

#[test]
fn whatever_a_search_can_save_loads_as_the_same_plan() {
    use crate::plan::samples::products;
    use crate::tune::space::Plans;
    use common::tune::space::Space;
    use rand::SeedableRng;
    let mut random = rand::rngs::SmallRng::seed_from_u64(1);
    let both = products(60)
        .into_iter()
        .flat_map(|product| [Tunable::Tuned, Tunable::Tensor].map(|variant| Plans { variant, product }));
    for plans @ Plans { variant, product } in both {
        let mut knobs = Knobs::new();
        for _ in 0..4 {
            let Some(point) = plans.resolve(&knobs) else { break };
            let family = family(variant, product, None).unwrap();
            let entries = vec![Entry { family, shape: product.shape, knobs: point.knobs(), gflops: 1.0 }];
            let file = TuningFile { version: VERSION, device: String::new(), driver: String::new(), entries };
            let loaded = TuningFile::parse(&serde_json::to_string(&file).unwrap()).unwrap();
            let again = plans.resolve(&loaded.knobs_for(variant, product, None).unwrap().unwrap());
            assert_eq!(again.unwrap().identity, point.identity, "{product:?}");
            knobs = point.neighbour(&mut random);
        }
    }
}
