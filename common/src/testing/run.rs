//! Starting an executable, perhaps with a broken kernel or in a hostile setting.

use crate::testing::output::Output;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone, Copy)]
pub struct Executable {
    pub name: &'static str,
    /// These three are where Cargo had them. A kit from `scripts/test.sh --gpu-kit` brings its own.
    pub executable: &'static str,
    pub package: &'static str,
    pub scratch: &'static str,
}

fn kit() -> Option<PathBuf> {
    std::env::var_os("CLMARK_TEST_KIT").map(PathBuf::from)
}

/// A run that has not started. Its working folder is empty and its own.
pub struct Run {
    program: Executable,
    arguments: Vec<String>,
    command: Command,
    prelude: String,
    folder: TempDir,
}

pub struct Running {
    child: Child,
    line: String,
    folder: TempDir,
}

impl Executable {
    fn path(self) -> PathBuf {
        kit().map_or(self.executable.into(), |kit| kit.join("bin").join(self.name))
    }

    fn kernels(self) -> PathBuf {
        kit().map_or(self.package.into(), |kit| kit.join(self.name)).join("kernels")
    }

    pub fn scratch(self) -> PathBuf {
        kit().map_or(self.scratch.into(), |_| std::env::temp_dir())
    }

    /// `--device` and `--json out.json` are added unless the arguments have them.
    pub fn with(self, arguments: &str) -> Run {
        let folder = TempDir::new().unwrap();
        let mut command = Command::new("sh");
        command.current_dir(&folder).stdin(Stdio::null());
        command.stdout(File::create(folder.path().join("stdout")).unwrap());
        command.stderr(File::create(folder.path().join("stderr")).unwrap());
        // The user's tuning files stay out of it, while compiled kernels are shared.
        command.env("XDG_CACHE_HOME", folder.path()).env("POCL_CACHE_DIR", self.scratch().join("pocl"));
        let arguments = arguments.split_whitespace().map(str::to_owned).collect();
        Run { program: self, arguments, command, prelude: String::new(), folder }
    }

    pub fn run(self, arguments: &str) -> Output {
        self.with(arguments).run()
    }
}

fn oclgrind_library() -> PathBuf {
    let folders = ["/usr/lib/oclgrind", "/usr/lib", "/usr/lib64", "/usr/local/lib"];
    let mut libraries = folders.iter().map(|folder| Path::new(folder).join("liboclgrind-rt.so"));
    libraries
        .find(|library| library.exists())
        .expect("Oclgrind is missing; run scripts/test.sh --install --all")
}

impl Run {
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Runs a shell command, such as `ulimit`, in the process first.
    pub fn after(mut self, prelude: &str) -> Self {
        self.prelude += &format!("{prelude};");
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn stdout(mut self, to: impl Into<Stdio>) -> Self {
        self.command.stdout(to);
        self
    }

    /// Replaces text in one of the package's kernel files, for this run.
    pub fn mutate(mut self, file: &str, from: &str, to: &str) -> Self {
        let kernels = self.program.kernels();
        let mut places = fs::read_dir(&kernels).unwrap().map(|entry| entry.unwrap().path().join(file));
        let original = places.find(|path| path.exists()).unwrap_or(kernels.join(file));
        let source = fs::read_to_string(self.path(file)).or_else(|_| fs::read_to_string(original)).unwrap();
        assert!(source.contains(from), "{file} no longer has `{from}`");
        fs::write(self.path(file), source.replace(from, to)).unwrap();
        self.arguments.retain(|argument| argument != "--kernel-dir=.");
        self.arguments.push("--kernel-dir=.".into());
        self
    }

    /// Runs on the simulator, with race detection. Its findings are [`Output::simulator_log`].
    pub fn simulated(mut self) -> Self {
        self.arguments.push("--device=oclgrind".into());
        let log = self.path("oclgrind.log");
        self.env("OPENCL_DYLIB_PATH", oclgrind_library())
            .env("OCLGRIND_DATA_RACES", "1")
            .env("OCLGRIND_LOG", log)
    }

    /// Runs on two of PoCL's devices, changed by the variables that `disguise.c` describes.
    pub fn disguised(self, variables: &[(&str, &str)]) -> Self {
        fs::write(self.path("disguise.c"), include_str!("disguise.c")).unwrap();
        let run = self.after(
            "set -e; cc -shared -fPIC -o disguise.so disguise.c -Wl,--no-as-needed -l:libOpenCL.so.1; mkdir icd; \
             cp /etc/OpenCL/vendors/*pocl*.icd icd; export OCL_ICD_VENDORS=$PWD/icd/ OPENCL_DYLIB_PATH=$PWD/disguise.so",
        );
        variables
            .iter()
            .fold(run.env("POCL_DEVICES", "pthread pthread"), |run, (name, value)| run.env(name, value))
    }

    /// Runs with a made-up `/sys` that has only these files.
    pub fn with_sysfs(self, files: &[(impl AsRef<Path>, &str)]) -> Self {
        let root = self.path("sys");
        for (name, text) in files {
            let path = root.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        self.env("CLMARK_SYSFS", root)
    }

    /// Runs as if each of the first two CPUs were a NUMA node of its own.
    pub fn on_two_nodes(self) -> Self {
        let cpus: Vec<_> = crate::system::os::allowed_cpus().iter().map(usize::to_string).collect();
        assert!(cpus.len() > 1, "this test needs two CPUs");
        let nodes =
            [0, 1].map(|node| (format!("devices/system/node/node{node}/cpulist"), cpus[node].as_str()));
        self.with_sysfs(&nodes).after(&format!("taskset -pc {},{} $$ >/dev/null", cpus[0], cpus[1]))
    }

    /// Runs beside a stand-in for NVIDIA's management library, which `nvml.c` describes.
    pub fn with_nvml(self, readings: &str) -> Self {
        fs::write(self.path("nvml.c"), include_str!("nvml.c")).unwrap();
        self.after("set -e; cc -shared -fPIC -o libnvidia-ml.so.1 nvml.c; export LD_LIBRARY_PATH=$PWD")
            .env("NVML_FAKE", readings)
    }

    pub fn start(mut self) -> Running {
        let device = std::env::var("CLMARK_TEST_DEVICE").unwrap_or_else(|_| "cpu".into());
        for (flag, value) in [("--device", device.as_str()), ("--json", "out.json")] {
            if !self.arguments.iter().any(|argument| argument.starts_with(flag)) {
                self.arguments.push(format!("{flag}={value}"));
            }
        }
        let script = format!("{} exec \"$0\" \"$@\"", self.prelude);
        let child = self
            .command
            .args(["-c", &script])
            .arg(self.program.path())
            .args(&self.arguments)
            .spawn()
            .unwrap();
        Running { child, line: self.arguments.join(" "), folder: self.folder }
    }

    pub fn run(self) -> Output {
        self.start().wait()
    }
}

fn poll(what: &str, mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Running {
    /// Sends a signal as soon as the result file has a result.
    pub fn signal_after_a_result(self, signal: &str) -> Output {
        self.signal_once("out.json", "samples_s", signal)
    }

    /// Sends a signal as soon as a file has these words.
    pub fn signal_once(self, file: &str, words: &str, signal: &str) -> Output {
        let path = self.folder.path().join(file);
        poll(words, || fs::read_to_string(&path).is_ok_and(|text| text.contains(words)));
        let kill = format!("kill -{signal} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        self.wait()
    }

    pub fn wait(mut self) -> Output {
        let (status_path, mut peak_kib) = (format!("/proc/{}/status", self.child.id()), 0);
        poll(&self.line, || {
            let status = fs::read_to_string(&status_path).unwrap_or_default();
            let peak = status
                .lines()
                .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
            peak_kib = peak.unwrap_or(peak_kib);
            self.child.try_wait().unwrap().is_some()
        });
        Output::collect(self.line, self.child.wait().unwrap().code(), peak_kib, self.folder)
    }
}
