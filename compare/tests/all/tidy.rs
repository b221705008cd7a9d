//! The rows of `--csv` and `--json` as tidy data.

use crate::support::{Bench, file, result};
use serde_json::json;
use std::collections::BTreeMap;

fn lines(bench: &Bench, arguments: &str) -> Vec<BTreeMap<String, String>> {
    let text = bench.run(&format!("{arguments} --csv")).stdout;
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn every_row_of_real_sweeps_says_what_it_is() {
    let bench = Bench::new();
    bench.copy_samples();
    let (lines, report) = (lines(&bench, "samples"), bench.json("samples"));
    for (line, row) in lines.iter().zip(report["rows"].as_array().unwrap()) {
        for column in ["format", "device", "date", "bytes", "operations", "headline"] {
            assert!(
                !line[column].is_empty() && line[column] == row[column].to_string().trim_matches('"'),
                "{line:?}"
            );
        }
        assert!(
            line["name"] != "gemm" || (row["m"].is_u64() && line["precision"] == line["format"]),
            "{line:?}"
        );
        assert_eq!(
            line["format"] == "none",
            ["latency", "launch", "to-device", "from-device", "both-ways", "read-l1", "read-local"]
                .contains(&&*line["name"])
        );
    }
    let copy = lines.iter().find(|line| line["name"] == "both-ways").unwrap();
    assert_eq!([&copy["param_bytes"], &copy["bytes"]], ["67108864", "134217728"]);
}

#[test]
fn a_parameters_name_and_text_stay_text_and_its_number_a_number() {
    let (bench, mut row) = (Bench::new(), result(1, 1.0));
    row["params"] = json!({"=name": "=1+1", "shift": -2.5});
    bench.write("a", file("a", vec![row]).to_string());
    let line = &lines(&bench, "a")[0];
    assert_eq!([&line["'=name"], &line["shift"]], ["'=1+1", "-2.5"]);
}

#[test]
fn an_output_to_a_file_prints_only_the_summary() {
    let bench = Bench::new();
    bench.copy_samples();
    let text = bench.run("samples --csv rows.csv").stdout;
    assert!(text == bench.run("samples --brief").stdout && text.lines().count() < 100, "{text}");
}
