//! The search, and the life of a tuning file.

use common::testing::{Executable, Run};
use serde_json::{Value, json};
use std::path::Path;

const GEMM: Executable = common::program!("matrix-mul");

fn run(cache: &Path, flags: &str) -> Run {
    GEMM.with(&format!("--repeat 1 --variant tuned {flags}")).env("XDG_CACHE_HOME", cache)
}

/// Searches for longer and longer, since a busy machine may need that to reach the rivals.
fn until<T>(search: impl Fn(&str) -> T, is_done: impl Fn(&T) -> bool) -> T {
    let mut outcomes = [10, 40, 200]
        .into_iter()
        .map(|seconds| search(&format!("--allow-unsupported --tune --tune-seconds {seconds}")));
    outcomes.find(is_done).expect("no search came to that end")
}

fn with_prelude(run: Run, file: &str, prelude: &str) -> Run {
    run.mutate(file, "    c += SPLIT * M * N", &format!("{prelude}\n    c += SPLIT * M * N"))
}

#[test]
fn winners_are_saved_used_and_ignored_on_request_or_when_damaged() {
    let cache = tempfile::tempdir().unwrap();
    // The usual kernel crawls, so one of the first rivals must win. The two tuners share a file.
    let both = |tune: &str| {
        let rigged = |size| {
            let search = run(cache.path(), &format!("--size {size} {tune}"));
            with_prelude(search, "tuned_cpu.cl", "for (volatile int turn = 0; turn < 1000000; turn++);")
                .start()
        };
        [40, 47].map(rigged).map(|running| running.wait())
    };
    let [tuned, _] = until(both, |outcomes| {
        outcomes.iter().all(|outcome| outcome.passes()[0].config.contains_key("tuning_file"))
    });
    let config = tuned.passes().remove(0).config;
    let path = config["tuning_file"].as_str().unwrap().to_owned();
    let mut file: Value = serde_json::from_str(&std::fs::read_to_string(&path).unwrap()).unwrap();
    let entries = file["entries"].as_array_mut().unwrap();
    assert!(config["cpu_form"] == 3 && entries.len() == 2, "{tuned}");
    entries.retain(|entry| entry["shape"]["m"] == 40);
    // What edited kernels won does not serve the stock ones.
    let untuned = run(cache.path(), "--size 40").run().passes().remove(0).config;
    assert!(!untuned.contains_key("tuning_file"));

    let entry = &mut file["entries"][0];
    entry["family"] = entry["family"].as_str().unwrap().split(", kernels").next().into();
    entry["knobs"] = json!({ "rows": 3, "cores": 2 });
    let text = file.to_string();
    std::fs::write(&path, &text).unwrap();
    for (flags, cores) in [("--size 40", 2), ("--size 40 --m 41", 1)] {
        let config = run(cache.path(), flags).run().passes().remove(0).config;
        assert!(config["rows"] == 3 && config["cores"] == cores, "{config:?}");
    }
    // It was found with every core, and with a warm cache.
    for flags in ["--size 40 --threads 1", "--size 40 --cache cold"] {
        assert!(!run(cache.path(), flags).run().passes()[0].config.contains_key("tuning_file"), "{flags}");
    }
    assert_eq!(run(cache.path(), "--size 40 --no-tuning-file").run().passes()[0].config, untuned);

    let newer = text.replace("\"version\":1", "\"version\":2");
    let (impossible, foreign) =
        (text.replace("\"rows\":3", "\"rows\":0"), text.replace("\"driver\":\"", "\"driver\":\"x"));
    for damaged in [&text[..40], &impossible, &foreign, &newer] {
        std::fs::write(&path, damaged).unwrap();
        let outcome = run(cache.path(), "--size 40").run();
        assert!(outcome.passes()[0].config == untuned && outcome.stderr.contains(&path), "{outcome}");
    }
    run(cache.path(), "--size 40 --tune --tune-seconds 1").run().is_refused(3, "version 2");
    assert_eq!(std::fs::read_to_string(path).unwrap(), newer);
}

#[test]
fn candidates_that_are_wrong_crash_or_hang_are_passed_over() {
    for (dots, few_rows, words) in [
        ("c[1L << 44] = 0;", "return;", ["it crashed", "its result is wrong"]),
        ("oops", "for (volatile int forever = 1; forever;);", ["did not build", "it was stopped"]),
    ] {
        // The CPU's other kernels are the first rivals.
        let cache = tempfile::tempdir().unwrap();
        let search = |tune: &str| {
            let search =
                with_prelude(run(cache.path(), &format!("--m 99 --k 99 --n 9 {tune}")), "cpu_dots.cl", dots);
            with_prelude(search, "cpu_few_rows.cl", few_rows).run()
        };
        let outcome = until(search, |outcome| words.iter().all(|words| outcome.stderr.contains(words)));
        assert!(outcome.passes()[0].config["cpu_form"].as_u64() < Some(2), "{outcome}");
    }
}

#[test]
fn other_formats_and_a_gpus_form_can_be_searched() {
    for problem in ["--size 64 --precision int8", "--m 7 --k 4096 --n 1 --precision f64 --kernel-shape gpu"] {
        let cache = tempfile::tempdir().unwrap();
        let [tuned, later] = ["--tune --tune-seconds 3", ""]
            .map(|flags| run(cache.path(), &format!("{problem} {flags}")).run());
        assert!(
            later.passes()[0].config == tuned.passes()[0].config && !tuned.stderr.contains("passing over"),
            "{tuned}"
        );
    }
}
