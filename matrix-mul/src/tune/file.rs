//! The tuning file: one for each device and driver, in the user's cache folder.

use crate::check::inputs::Input;
use crate::families::table;
use crate::gemm::Shape;
use crate::plan::family::Units;
use crate::plan::knobs;
use crate::tune::space::Subject;
use anyhow::{Context, Result, bail, ensure};
use common::base::input::{self, MEGABYTE};
use common::device::Device;
use common::measure::cache::Cache;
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
    /// The shapes that it serves; see [`Units::tuning_key`].
    family: String,
    /// The shape that it was found on.
    shape: Shape,
    /// The first files do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    conditions: Option<Conditions>,
    knobs: Knobs,
    gflops: f64,
}

/// What else the best knobs depend on. A tuning serves only the conditions that it was found under.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Conditions {
    compute_units: usize,
    cache: Cache,
    /// On matrix units, f32 entries of a wide range take another path.
    wide_range: bool,
}

impl Conditions {
    fn of(Subject { units, facts, cache, input, .. }: &Subject) -> Self {
        Self {
            compute_units: facts.compute_units,
            cache: *cache,
            wide_range: *units == Units::Matrix && *input == Input::Wide,
        }
    }
}

impl Entry {
    pub fn new(subject: &Subject, edits: Option<&str>, knobs: Knobs, seconds: f64) -> Result<Self> {
        let (shape, conditions) = (subject.gemm.shape, Some(Conditions::of(subject)));
        Ok(Self {
            family: family(subject, edits)?,
            shape,
            conditions,
            knobs,
            gflops: 2e-9 * shape.volume() / seconds,
        })
    }

    /// One that does not know its conditions may have been found on fewer threads, if it uses fewer than the default does.
    fn shares_out_work_for(&self, subject: &Subject) -> bool {
        let usual_cores =
            || subject.plan(&Knobs::new()).ok()?.config.fields.get(knobs::CORES.knob.name)?.as_u64();
        let has_fewer_cores =
            || knobs::CORES.of(&self.knobs).is_some_and(|cores| Some(cores as u64) < usual_cores());
        self.shape == subject.gemm.shape && (self.conditions.is_some() || !has_fewer_cores())
    }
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
fn family(Subject { units, facts, gemm, .. }: &Subject, edits: Option<&str>) -> Result<String> {
    Ok(units.tuning_key(*facts, *gemm)?
        + &edits.map(|digest| format!(", kernels {digest}")).unwrap_or_default())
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
    pub fn knobs_for(mut self, subject: &Subject, edits: Option<&str>) -> Result<Option<Knobs>> {
        self.entries.retain(|entry| entry.conditions.is_none_or(|own| own == Conditions::of(subject)));
        // Edited kernels start from the stock ones' tuning, until they have their own.
        let (own, shape) = (family(subject, edits)?, subject.gemm.shape);
        let has_own = self.entries.iter().any(|entry| entry.family == own);
        let family = if has_own { own } else { family(subject, None)? };
        let distance = |entry: &Entry| -> f64 {
            let sides = [(entry.shape.m, shape.m), (entry.shape.k, shape.k), (entry.shape.n, shape.n)];
            sides.iter().map(|&(there, here)| (there as f64 / here as f64).ln().abs()).sum()
        };
        // Of two as near, the later is taken.
        let kin = self.entries.into_iter().rev().filter(|entry| entry.family == family);
        let Some(mut entry) = kin.min_by(|a, b| distance(a).total_cmp(&distance(b))) else { return Ok(None) };
        let known = table::knobs();
        for (name, value) in &entry.knobs {
            let is_known = known.iter().any(|knob| knob.name == name && knob.values.contains(*value));
            ensure!(is_known, "it is damaged: {name} cannot be {value}");
        }
        if entry.shares_out_work_for(subject) {
            return Ok(Some(entry.knobs));
        }
        // Another shape takes the tiles, but neither another kernel nor another way to share out its work.
        entry.knobs.retain(|name, _| known.iter().any(|knob| knob.name == name && !knob.is_per_problem));
        let [usual, tuned] =
            [&Knobs::new(), &entry.knobs].map(|knobs| subject.plan(knobs).ok().map(|plan| plan.files));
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
        file.entries.retain(|old| {
            (&old.family, old.shape, old.conditions) != (&entry.family, entry.shape, entry.conditions)
        });
        file.entries.push(entry);
        atomic::replace(path, (serde_json::to_string_pretty(&file)? + "\n").as_bytes())
            .with_context(|| cannot_write(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gemm::Gemm;
    use crate::plan::facts::Facts;
    use crate::plan::samples::{LAPTOP, products};
    use common::kernel::format::Format;
    use common::tune::space::Space;
    use rand::SeedableRng;

    fn subject(units: Units, facts: Facts, gemm: Gemm) -> Subject {
        Subject { units, facts, gemm, cache: Cache::Warm, input: Input::usual(gemm) }
    }

    fn reloaded(entry: Entry, subject: &Subject) -> Option<Knobs> {
        let file = TuningFile {
            version: VERSION,
            device: String::new(),
            driver: String::new(),
            entries: vec![entry],
        };
        TuningFile::parse(&serde_json::to_string(&file).unwrap()).unwrap().knobs_for(subject, None).unwrap()
    }

    #[test]
    fn version_1_opens_whole() {
        let text = include_str!("../../tests/fixtures/tuning-v1.json");
        let reopened = serde_json::to_value(TuningFile::parse(text).unwrap()).unwrap();
        assert_eq!(reopened, serde_json::from_str::<serde_json::Value>(text).unwrap());
    }

    #[test]
    fn whatever_a_search_can_save_loads_as_the_same_plan() {
        let mut random = rand::rngs::SmallRng::seed_from_u64(1);
        let both = |(facts, gemm)| [Units::Vector, Units::Matrix].map(|units| subject(units, facts, gemm));
        for subject in products(60).into_iter().flat_map(both) {
            let mut knobs = Knobs::new();
            for _ in 0..4 {
                let Some(point) = subject.resolve(&knobs) else { break };
                let loaded = reloaded(Entry::new(&subject, None, point.knobs(), 1.0).unwrap(), &subject);
                assert_eq!(
                    subject.resolve(&loaded.unwrap()).unwrap().identity,
                    point.identity,
                    "{subject:?}"
                );
                knobs = point.neighbour(&mut random);
            }
        }
    }

    #[test]
    fn a_tuning_serves_only_the_conditions_that_it_was_found_under() {
        let whole = subject(Units::Vector, LAPTOP, Gemm::new(Shape { m: 700, k: 40, n: 900 }, Format::F32));
        let one_thread = Subject { facts: Facts { compute_units: 1, ..LAPTOP }, ..whole };
        let knobs = Knobs::from([knobs::CORES.at(1), knobs::ROWS.at(4)]);
        let entry = || Entry::new(&one_thread, None, knobs.clone(), 1.0).unwrap();
        assert_eq!(reloaded(entry(), &one_thread), Some(knobs.clone()));
        assert_eq!(reloaded(entry(), &whole), None);
        assert_eq!(reloaded(entry(), &Subject { cache: Cache::Cold, ..one_thread }), None);
        // An entry of the first files keeps its tiles, and leaves no core idle.
        assert_eq!(
            reloaded(Entry { conditions: None, ..entry() }, &whole),
            Some(Knobs::from([knobs::ROWS.at(4)]))
        );
    }
}
