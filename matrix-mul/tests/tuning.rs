//! The search, and the life of a tuning file.

use common::testing::{Executable, Outcome};

const GEMM: Executable = common::program!("matrix-mul");

fn run(cache: &std::path::Path, flags: &str) -> Outcome {
    GEMM.with(&format!("--size 160 --repeat 1 --variant tuned {flags}")).env("XDG_CACHE_HOME", cache).run()
}

#[test]
fn a_tuning_is_saved_used_and_ignored_on_request_or_when_damaged() {
    let cache = tempfile::tempdir().unwrap();
    let tuned = run(cache.path(), "--tune --tune-seconds 2").passes();
    let path = tuned[0].config["tuning_file"].as_str().unwrap();
    let mut file: serde_json::Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    file["entries"][0]["knobs"]["rows"] = 3.into();
    let text = file.to_string();
    std::fs::write(path, &text).unwrap();
    assert_eq!(run(cache.path(), "--m 200").passes()[0].config["rows"], 3);
    let untuned = run(cache.path(), "--no-tuning-file").passes().remove(0).config;
    assert!(untuned["rows"] != 3 && !untuned.contains_key("tuning_file"));

    let newer = text.replace("\"version\":1", "\"version\":2");
    let (impossible, foreign) =
        (text.replace("\"rows\":3", "\"rows\":0"), text.replace("\"driver\":\"", "\"driver\":\"x"));
    for damaged in [&text[..40], &impossible, &foreign, &newer] {
        std::fs::write(path, damaged).unwrap();
        let outcome = run(cache.path(), "");
        assert!(outcome.passes()[0].config == untuned && outcome.stderr.contains(path), "{outcome}");
    }
    run(cache.path(), "--tune --tune-seconds 1").is_refused(3, "version 2");
    assert_eq!(std::fs::read_to_string(path).unwrap(), newer);
}

#[test]
fn candidates_that_are_wrong_or_do_not_build_are_never_kept() {
    let defaults = GEMM.run("--size 160 --repeat 1 --variant tuned").passes().remove(0).config;
    let same = ["width", "rows", "vectors", "block_k", "block_n"]
        .map(|knob| format!("{} == {}", knob.to_uppercase(), defaults[knob]));
    let same = same.join(" && ");
    for (from, to) in [
        ("first_k < end_k", format!("first_k < end_k && {same}")),
        ("#define STRIP_PITCH ", format!("#if !({same})\n#error planted\n#endif\n#define STRIP_PITCH ")),
    ] {
        let outcome = GEMM
            .with("--size 160 --repeat 1 --tune --tune-seconds 12")
            .mutate("tuned_cpu.cl", from, &to)
            .run();
        assert_eq!(outcome.passes()[0].config["rows"], defaults["rows"]);
        assert!(outcome.stderr.contains("passing over"), "{outcome}");
    }
}
