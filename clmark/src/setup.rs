//! The executables, device, arguments and environment that cases run with.

use crate::args::Shared;
use crate::cases::{self, Case, Words};
use crate::process::Process;
use anyhow::{Context, Result, anyhow, bail};
use common::exit::{self, BadInput};
use common::{host, warn};
use std::collections::BTreeMap;
use std::env;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

/// A driver that takes longer to list its devices has hung.
const QUERY_LIMIT: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Setup {
    pub label: String,
    pub device: String,
    pub arguments: Words,
    pub environment: Vec<(String, String)>,
    pub timeout: Duration,
    pub executables: BTreeMap<String, PathBuf>,
}

/// What a short run printed.
struct Answer {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

/// Drops what older executables have never heard of from a built-in profile.
pub fn supported(mut cases: Vec<Case>, setups: &[&Setup]) -> Result<Vec<Case>> {
    for index in (0..cases.len()).rev() {
        let case = &cases[index];
        let Some(flag) = case.words.0.iter().find(|word| LATER_FLAGS.contains(&word.as_str())) else {
            continue;
        };
        if setups
            .iter()
            .map(|setup| setup.has_flag(case.benchmark(), flag))
            .collect::<Result<Vec<_>>>()?
            .contains(&false)
        {
            warn!("leaving out {}, since an executable has no {flag}", case.words);
            cases.remove(index);
        }
    }
    Ok(cases)
}

pub fn host_name() -> String {
    env::var("SLURMD_NODENAME").ok().filter(|name| !name.is_empty()).unwrap_or_else(host::name)
}

fn find(name: &str, folder: Option<&Path>) -> Option<PathBuf> {
    let in_folder = |folder: &Path| which::which(std::path::absolute(folder.join(name)).ok()?).ok();
    match folder {
        Some(folder) => in_folder(folder),
        None => in_folder(env::current_exe().ok()?.parent()?).or_else(|| which::which(name).ok()),
    }
}

impl Answer {
    /// The error that it printed, without the usage that follows.
    fn complaint(&self) -> String {
        let first = self.stderr.split_once("error: ").map_or(&*self.stderr, |(_, error)| error);
        first.split("\n\n").next().unwrap_or_default().trim().to_owned()
    }
}

impl Setup {
    /// Finds only the executables that the cases name.
    pub fn new(args: &Shared, bin: Option<&Path>, cases: &[Case]) -> Result<Self> {
        let (bin, mut executables) = (bin.or(args.bin.as_deref()), BTreeMap::new());
        for case in cases {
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
            environment: Vec::new(),
            timeout: Duration::from_secs(args.timeout.unwrap_or(args.profile.timeout_s())),
            executables,
        })
    }

    fn program(&self, benchmark: &str) -> Command {
        let mut command = Command::new(&self.executables[benchmark]);
        command.envs(self.environment.iter().cloned()).stdin(Stdio::null());
        command
    }

    /// The case's arguments, and those that every case gets unless it has its own.
    fn arguments_of(&self, case: &Case, json: &Path) -> Vec<std::ffi::OsString> {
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
        words.extend([format!("--device={}", self.device), format!("--label={}", self.label)]);
        let mut output = std::ffi::OsString::from("--json=");
        output.push(json);
        words.into_iter().map(Into::into).chain([output]).collect()
    }

    pub fn command(&self, case: &Case, json: &Path) -> Command {
        let mut command = self.program(case.benchmark());
        command.args(self.arguments_of(case, json));
        command
    }

    fn ask(mut command: Command) -> Result<Answer> {
        let program = command.get_program().display().to_string();
        let no_room = "cannot make a temporary file; set TMPDIR to a writable folder";
        let [stdout, stderr] =
            [tempfile::tempfile().context(no_room)?, tempfile::tempfile().context(no_room)?];
        command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let status = Process::start(command)?.wait(QUERY_LIMIT)?;
        let status = status
            .with_context(|| format!("{program} hangs before it runs anything; check its OpenCL driver"))?;
        let text = |mut file: std::fs::File| {
            let mut bytes = Vec::new();
            file.rewind()
                .and_then(|()| file.read_to_end(&mut bytes))
                .map(|_| String::from_utf8_lossy(&bytes).into_owned())
        };
        Ok(Answer { code: status.code(), stdout: text(stdout)?, stderr: text(stderr)? })
    }

    pub fn has_flag(&self, benchmark: &str, flag: &str) -> Result<bool> {
        let mut command = self.program(benchmark);
        command.arg("--help");
        Ok(Self::ask(command)?.stdout.contains(flag))
    }

    /// The chosen devices' lines of `--list`.
    pub fn devices(&self, benchmark: &str) -> Result<String> {
        let mut command = self.program(benchmark);
        command.args(["--list", &format!("--device={}", self.device)]);
        let answer = Self::ask(command)?;
        match answer.code {
            Some(0) => Ok(answer.stdout),
            Some(code) if code == i32::from(exit::BAD_INPUT) => bail!(BadInput(answer.complaint())),
            _ => bail!(
                "no device can be used (on Debian or Ubuntu, run_all.sh --install adds PoCL): {}",
                answer.complaint()
            ),
        }
    }

    /// Lets each benchmark judge its own arguments, before anything runs.
    pub fn check(&self, cases: &[Case]) -> Result<()> {
        for benchmark in cases::benchmarks(cases) {
            // The first release has no --dry-run, but it parses its arguments before it lists devices.
            let inert = if self.has_flag(benchmark, "--dry-run")? { "--dry-run" } else { "--list" };
            let is_ours = self.has_flag(benchmark, "--allow-unsupported")?;
            for case in cases.iter().filter(|case| case.benchmark() == benchmark) {
                let (origin, line) = (&case.origin, Words([&case.words.0[..], &self.arguments.0].concat()));
                if !is_ours {
                    bail!(BadInput(format!(
                        "{origin}: {benchmark} is not one of clmark's benchmarks; start the line with one"
                    )));
                }
                let is_reserved = |word: &&String| RESERVED.contains(&word.split('=').next().unwrap_or(word));
                if let Some(flag) = line.0.iter().find(is_reserved) {
                    bail!(BadInput(format!(
                        "{origin} ({line}): a case cannot have {flag}; clmark has its own --device, --label and --out"
                    )));
                }
                let mut command = self.command(case, Path::new("unused.json"));
                command.arg(inert);
                let answer = Self::ask(command)?;
                if answer.code != Some(0) {
                    bail!(BadInput(format!("{origin} ({line}): {}", answer.complaint())));
                }
            }
        }
        Ok(())
    }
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
];
/// Flags in the profiles that the first release lacks.
const LATER_FLAGS: &[&str] = &["--headline", "--levels", "--floors", "--precision"];
