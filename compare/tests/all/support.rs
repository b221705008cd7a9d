//! Made-up result files, and running `compare` on them.

use serde_json::{Value, json};
use std::path::PathBuf;
use std::{fs, process};

pub struct Bench(tempfile::TempDir);

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn result(size: u64, seconds: f64) -> Value {
    let samples = [0.998, 1.0, 1.002, 0.999, 1.001].map(|jitter| jitter * seconds);
    json!({
        "name": "triad", "variant": "tuned", "params": {"size": size, "precision": "f64"}, "status": "pass",
        "device": {"name": "chip", "type": "cpu", "platform": "platform", "driver": "1.0", "compute_units": 2},
        "work": {"bytes": 24 * size, "flops": 2 * size}, "samples_s": samples, "median_s": seconds,
        "rate": {"value": 24e-9 * size as f64 / seconds, "unit": "GB/s"},
    })
}

/// With its lines joined, and no indents.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn normal(random: &mut impl rand::Rng) -> f64 {
    (0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0
}

pub fn file(label: &str, results: Vec<Value>) -> Value {
    json!({
        "schema_version": 1, "benchmark": "babelstream", "tool": {"version": "0.1.0", "commit": "abc"},
        "complete": true, "host": {"label": label}, "results": results,
    })
}

impl Bench {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn edit(&self, name: &str, change: impl FnOnce(&mut Value)) {
        let mut value = serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap();
        change(&mut value);
        self.write(name, value.to_string());
    }

    /// Makes the manual's two real sweeps appear as `samples`.
    pub fn copy_samples(&self) {
        self.copy("../docs", "samples");
    }

    /// Copies the GPU's sweep to a folder and a label of this name. `edit` may change each row, and gives its slowness.
    /// A row whose name it takes away is left out.
    pub fn copy_gpu(&self, label: &str, edit: impl Fn(&mut Value) -> f64) {
        for entry in self.path("samples/h200/round-1").read_dir().unwrap().map(Result::unwrap) {
            let mut file: Value = serde_json::from_slice(&fs::read(entry.path()).unwrap()).unwrap();
            file["host"]["label"] = label.into();
            let rows = file["results"].as_array_mut().unwrap();
            for row in rows.iter_mut() {
                let slowness = edit(row);
                row["samples_s"]
                    .as_array_mut()
                    .into_iter()
                    .flatten()
                    .for_each(|time| *time = (slowness * time.as_f64().unwrap()).into());
            }
            rows.retain(|row| row["name"].is_string());
            self.write(&format!("{label}/{}", entry.file_name().display()), file.to_string());
        }
    }

    /// Makes three real rounds of two machines appear as `h100-1` to `pocl-3`.
    pub fn copy_rounds(&self) {
        let rounds =
            csv::Reader::from_reader(include_str!("../fixtures/rounds.csv").as_bytes()).into_deserialize();
        let mut files = std::collections::BTreeMap::<String, Vec<Value>>::new();
        for (folder, size, flags, samples_us) in
            rounds.map(Result::<(String, u64, String, String), _>::unwrap)
        {
            let mut row = result(size, 1.0);
            row["samples_s"] =
                samples_us.split(' ').map(|sample| 1e-6 * sample.parse::<f64>().unwrap()).collect();
            row["flags"] = flags.split_whitespace().collect();
            files.entry(folder).or_default().push(row);
        }
        files.into_iter().for_each(|(name, rows)| self.write(&name, file(&name, rows).to_string()));
    }

    /// Copies a folder whose parent is given from this package's root.
    pub fn copy(&self, parent: &str, folder: &str) {
        let mut folders = vec![PathBuf::from(folder)];
        let parent = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(parent);
        while let Some(folder) = folders.pop() {
            for entry in parent.join(&folder).read_dir().unwrap().map(Result::unwrap) {
                let name = folder.join(entry.file_name());
                match fs::read(entry.path()) {
                    Ok(bytes) => self.write(name.to_str().unwrap(), bytes),
                    Err(_) => folders.push(name),
                }
            }
        }
    }

    /// A folder, named as its last part, with a file for each round. Row i has the size i + 1.
    pub fn sweep(&self, folder: &str, rounds: &[Vec<f64>]) {
        for (round, times) in rounds.iter().enumerate() {
            let results = (1..).zip(times).map(|(size, &seconds)| result(size, seconds)).collect();
            self.write(
                &format!("{folder}/{round}.json"),
                file(folder.rsplit('/').next().unwrap(), results).to_string(),
            );
        }
    }

    /// Three rounds that agree to 0.2%.
    pub fn steady(&self, folder: &str, times: &[f64]) {
        self.sweep(
            folder,
            &[0.998, 1.0, 1.002].map(|jitter| times.iter().map(|time| jitter * time).collect()),
        );
    }

    pub fn run(&self, arguments: &str) -> Output {
        let mut command = process::Command::new(env!("CARGO_BIN_EXE_compare"));
        command.stdin(fs::File::open(self.path("stdin")).map_or(process::Stdio::null(), Into::into));
        let output = command.args(arguments.split_whitespace()).current_dir(&self.0).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Output {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub fn json(&self, arguments: &str) -> Value {
        let output = self.run(&format!("{arguments} --json"));
        assert_eq!(output.code, 0, "{}", output.stderr);
        serde_json::from_str(&output.stdout).unwrap()
    }

    /// One field of each row that is not the base's.
    pub fn column(&self, arguments: &str, field: &str) -> Vec<Value> {
        let report = self.json(arguments);
        let rows = report["rows"].as_array().unwrap().iter().filter(|row| row["machine"] != report["base"]);
        rows.map(|row| row[field].clone()).collect()
    }
}
