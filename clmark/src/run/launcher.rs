//! The executables, device, arguments and environment that cases run with.

use crate::cases::args::Shared;
use crate::cases::list::CaseLine;
use crate::cases::words::Words;
use crate::run::process::Process;
use anyhow::{Context, Result, anyhow, bail, ensure};
use common::base::digest;
use common::base::error::BadInput;
use common::base::input::{self, MEGABYTE};
use common::base::text::printable;
use common::output::console;
use common::program::exit;
use common::results::preview::{Change, Preview};
use common::results::record::INTEL_RUNTIME;
use common::system::host;
use rayon::prelude::*;
use std::collections::{BTreeMap, HashSet};
use std::env;
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

/// A driver that takes longer to list its devices has hung.
const QUERY_LIMIT: Duration = Duration::from_secs(120);
const NOT_OURS: &str = "it is not one of clmark's benchmarks; start the line with one";
/// Unpinned, a process on Intel's CPU runtime often keeps two threads on one core, and takes twice as long.
const INTEL_PINNING: [(&str, &str); 2] =
    [("DPCPP_CPU_CU_AFFINITY", "spread"), ("DPCPP_CPU_PLACES", "threads")];

#[derive(Clone)]
pub struct Launcher {
    pub label: String,
    pub device: String,
    pub arguments: Words,
    /// For the cases that set no count of their own.
    pub threads: Option<u32>,
    pub environment: Vec<(String, String)>,
    pub timeout: Duration,
    pub executables: BTreeMap<String, PathBuf>,
    /// What the cases that were asked said, by their stems. `None` from a build that does not answer.
    pub previews: BTreeMap<String, Option<Preview>>,
    /// Whether the cases are a profile's, with nothing added by the user.
    is_stock: bool,
}

fn host_name() -> String {
    env::var("SLURMD_NODENAME").ok().filter(|name| !name.is_empty()).unwrap_or_else(host::name)
}

/// What the names of this host's folders start with. People give a label in order to share results, so it takes the
/// place of the host's name, with a digest that keeps hosts of one label apart.
pub fn folder_name(label: Option<&str>) -> String {
    let host = format!("{} {}", host_name(), host::id().unwrap_or_default());
    label.map_or_else(host_name, |label| format!("{label} {:.6}", digest::hex(host.as_bytes())))
}

fn find(name: &str, folder: Option<&Path>) -> Option<PathBuf> {
    let in_folder = |folder: &Path| which::which(std::path::absolute(folder.join(name)).ok()?).ok();
    match folder {
        Some(folder) => in_folder(folder),
        None => in_folder(env::current_exe().ok()?.parent()?).or_else(|| which::which(name).ok()),
    }
}

/// The error that a benchmark printed, without the usage that follows.
fn complaint(stderr: &str) -> String {
    let first = stderr.split_once("error: ").map_or(stderr, |(_, error)| error);
    first.split("\n\n").next().unwrap_or_default().trim().to_owned()
}

impl Launcher {
    /// Finds only the executables that the cases name.
    pub fn new(args: &Shared, bin: Option<&Path>, cases: &[CaseLine]) -> Result<Self> {
        let (bin, mut executables) = (bin.or(args.bin.as_deref()), BTreeMap::new());
        let mut seen = HashSet::new();
        for case in cases.iter().filter(|case| seen.insert(case.benchmark())) {
            let name = case.benchmark();
            let path = find(name, bin).ok_or_else(|| {
                let place =
                    bin.map_or("beside clmark or on PATH".into(), |bin| format!("in {}", bin.display()));
                let problem = format!("there is no executable {name} {place}");
                match args.cases {
                    Some(_) => anyhow!(BadInput(format!(
                        "{}: {problem}; correct the name, or give --bin its folder",
                        case.origin
                    ))),
                    None => {
                        anyhow!("{problem}; install it, give --bin its folder, or leave it out with --only")
                    }
                }
            })?;
            executables.insert(name.to_owned(), path);
        }
        Ok(Self {
            label: args.label.clone().unwrap_or_else(host_name),
            device: args.device.clone().unwrap_or_else(|| "default".into()),
            arguments: Words(args.args.iter().flat_map(|words| words.0.clone()).collect()),
            threads: None,
            environment: Vec::new(),
            timeout: Duration::from_secs(args.timeout.unwrap_or(args.profile.timeout_s())),
            executables,
            previews: BTreeMap::new(),
            is_stock: args.cases.is_none(),
        })
    }

    /// The variants that a case runs with, as they were typed.
    pub fn variants_of(&self, case: &CaseLine) -> String {
        let named = |words: &Words| words.values("--variant").collect::<Vec<_>>().join(",").to_lowercase();
        Some(named(&self.arguments)).filter(|names| !names.is_empty()).unwrap_or_else(|| named(&case.words))
    }

    /// The case's arguments, and those that every case gets unless it has its own.
    fn arguments_of(&self, case: &CaseLine, json: &Path) -> Vec<std::ffi::OsString> {
        // A variant for every case replaces the case's own.
        let own = if self.arguments.values("--variant").next().is_some() {
            case.words.without("--variant")
        } else {
            case.words.0.clone()
        };
        let mut words = [&own[1..], &self.arguments.0].concat();
        let has = |words: &[String], flag: &str| words.iter().any(|word| word == flag);
        if case.benchmark() == "matrix-mul" && !has(&words, "--tune") && !has(&words, "--no-tuning-file") {
            words.push("--no-tuning-file".into());
        }
        words.extend((!has(&words, "--allow-unsupported")).then(|| "--allow-unsupported".into()));
        let threads = self.threads.filter(|_| !words.iter().any(|word| word.starts_with("--threads")));
        words.extend(threads.map(|count| format!("--threads={count}")));
        words.extend([format!("--device={}", self.device), format!("--label={}", self.label)]);
        let mut output = std::ffi::OsString::from("--json=");
        output.push(json);
        words.into_iter().map(Into::into).chain([output]).collect()
    }

    pub fn command(&self, case: &CaseLine, json: &Path) -> Command {
        let mut command = Command::new(&self.executables[case.benchmark()]);
        command
            .args(self.arguments_of(case, json))
            .envs(self.environment.iter().cloned())
            .stdin(Stdio::null());
        command
    }

    /// Lets a benchmark judge a case's arguments. One that dies here is left to die again in its run, on record.
    fn dry_run(&self, case: &CaseLine, json: &str) -> Result<String> {
        let line = Words([&case.words.0[..], &self.arguments.0].concat());
        let refusal = |problem: &str| BadInput(format!("{} ({line}): {problem}", case.origin));
        if let Some(flag) =
            line.0.iter().find(|word| RESERVED.contains(&word.split('=').next().unwrap_or(word)))
        {
            bail!(refusal(&format!(
                "a case cannot have {flag}; clmark has its own --device, --label and --out"
            )));
        }
        let no_room = "cannot make a temporary file; set TMPDIR to a writable folder";
        let [stdout, stderr] =
            [tempfile::tempfile().context(no_room)?, tempfile::tempfile().context(no_room)?];
        let mut command = self.command(case, Path::new(json));
        command.arg("--dry-run").stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let status = Process::start(command)?.wait(QUERY_LIMIT.min(self.timeout))?;
        let text = |mut file: std::fs::File| {
            file.rewind()?;
            anyhow::Ok(input::decode(&input::bytes_from(file, MEGABYTE)?))
        };
        match status.and_then(|status| u8::try_from(status.code()?).ok()) {
            Some(exit::PASSED) => text(stdout),
            Some(exit::SYSTEM_ERROR) => bail!("no device can be used: {}", complaint(&text(stderr)?)),
            Some(..128) => match complaint(&text(stderr)?) {
                complaint if complaint.contains("--allow-unsupported") || complaint.is_empty() => {
                    bail!(refusal(NOT_OURS))
                }
                complaint => bail!(refusal(&complaint)),
            },
            _ => Ok(String::new()),
        }
    }

    /// Needs no device.
    pub fn check(&self, cases: &[CaseLine]) -> Result<()> {
        let checked: Vec<_> = cases
            .par_iter()
            .map(|case| self.dry_run(case, if cfg!(windows) { "NUL" } else { "/dev/null" }).map(drop))
            .collect();
        checked.into_iter().collect()
    }

    pub fn preview(&self, case: &CaseLine) -> Result<Option<Preview>> {
        let answer = self.dry_run(case, "-")?;
        // Drivers and wrappers may print there too.
        let json =
            answer.find("{\n  \"tool\"").map(|start| serde_json::Deserializer::from_str(&answer[start..]));
        let preview = json.and_then(|json| json.into_iter().next()?.ok());
        ensure!(preview.is_some() || answer.is_empty(), BadInput(format!("{}: {NOT_OURS}", case.origin)));
        Ok(preview)
    }

    fn ask_for_previews(&mut self, cases: &[CaseLine]) -> Result<()> {
        // Opening a GPU takes a while, and a profile's own lines differ in nothing but their benchmark.
        let (is_stock, mut seen) = (self.is_stock && self.arguments.0.is_empty(), HashSet::new());
        let asked: Vec<_> = cases.iter().filter(|case| seen.insert(case.benchmark()) || !is_stock).collect();
        let answers: Vec<_> =
            asked.par_iter().map(|case| Ok((case.stem.clone(), self.preview(case)?))).collect();
        self.previews = answers.into_iter().collect::<Result<_>>()?;
        Ok(())
    }

    fn uses_intel_runtime(&self) -> bool {
        let mut devices = self.previews.values().flatten().flat_map(|preview| &preview.devices);
        devices.any(|device| device.kind == "cpu" && device.platform == INTEL_RUNTIME)
    }

    /// The variant that was named for a case, if the case has none of those that were.
    fn absent_variant(&self, case: &CaseLine) -> Option<&Change> {
        let Preview { variants, changes, .. } = self.previews.get(&case.stem)?.as_ref()?;
        let is_met = variants.iter().any(|variant| changes.contains(&Change::Variant(variant.clone())));
        changes.iter().find(|change| matches!(change, Change::Variant(_)) && !is_met)
    }
}

/// Asks the benchmarks about the cases under each launcher, before anything runs, and leaves out the cases that
/// lack a variant which was named for all. `names` go before any error.
pub fn survey(launchers: &mut [Launcher], names: &[&str], cases: &mut Vec<CaseLine>) -> Result<()> {
    let ask_all = |launchers: &mut [Launcher], cases: &[CaseLine]| {
        launchers.iter_mut().enumerate().try_for_each(|(index, launcher)| match names.get(index) {
            Some(name) => launcher.ask_for_previews(cases).with_context(|| name.to_string()),
            None => launcher.ask_for_previews(cases),
        })
    };
    ask_all(launchers, cases)?;
    if launchers.iter().any(Launcher::uses_intel_runtime) {
        for launcher in launchers.iter_mut() {
            let unset = INTEL_PINNING.into_iter().filter(|(name, _)| env::var_os(name).is_none());
            // A side's own variables come later, and so win.
            launcher.environment.splice(..0, unset.map(|(name, value)| (name.into(), value.into())));
        }
        ask_all(launchers, cases)?;
    }
    for case in std::mem::take(cases) {
        let Some((launcher, variant)) =
            launchers.iter().find_map(|launcher| Some((launcher, launcher.absent_variant(&case)?)))
        else {
            cases.push(case);
            continue;
        };
        ensure!(
            launcher.arguments.values("--variant").next().is_some(),
            BadInput(format!("{}: {variant}", case.origin))
        );
        let words = printable(&case.words.to_string());
        console::to_stderr(format_args!(
            "note: leaving out {words}, which has no variant {}",
            launcher.variants_of(&case)
        ));
    }
    ensure!(
        !cases.is_empty(),
        BadInput("--variant had no effect on any case; leave it out, or run cases that have it".into())
    );
    Ok(())
}

/// Flags that the runner sets itself, or that would leave no result.
const RESERVED: &[&str] = &[
    "--device",
    "--label",
    "--json",
    "--list",
    "--help",
    "-h",
    "--version",
    "-V",
    "--completions",
    "--dry-run",
    "--take-turns",
    "--print-names",
    "--write-kernels",
    "--init",
];
