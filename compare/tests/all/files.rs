//! Reading files that have travelled, and writing every format.

use crate::support::{Bench, file, result};
use serde_json::Value;
use std::fs;

const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs");
const REAL: &str = include_str!("../../../common/tests/fixtures/result-v1.json");

#[test]
fn every_route_reads_as_the_clean_file() {
    let bench = Bench::new();
    let text = REAL.replace("\"label\": \"", "\"label\": \"\u{e9}");
    bench.write("f.json", &text);
    let clean = bench.json("f.json");
    let mut reordered: Value = serde_json::from_str(&text).unwrap();
    (reordered["novelty"], reordered["results"][0]["novelty"]) = (1.into(), "x".into());
    reordered["results"][0]["params"]["m"] = reordered["results"][0]["params"]["m"].as_f64().into();
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for bytes in [
        marked.clone().into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        reordered.to_string().into_bytes(),
    ] {
        bench.write("f.json", bytes);
        assert_eq!(bench.json("f.json"), clean);
    }
}

#[test]
fn bad_files_are_named_with_the_cause() {
    let bench = Bench::new();
    for (text, cause) in [
        (REAL[..300].to_owned(), "truncated"),
        (String::new(), "empty"),
        ("{\"benchmarks\": []}".into(), "not a clmark result"),
        ("BabelStream\nVersion: 5.0".into(), "run babelstream with --json"),
        ("********** Results for Runtime**********".into(), "SYCL-Bench"),
        ("PK\u{3}\u{4}....".into(), "zip archive"),
        (format!("{REAL}{{}}"), "mixes results"),
        ("[".repeat(100_000), "not a clmark result"),
        (REAL.replace("\"schema_version\": 1", "\"schema_version\": 2"), "newer compare"),
        (REAL.replacen("\"samples_s\": [", "\"samples_s\": [-1,", 1), "positive times"),
        (REAL.replace("\"pass\"", "7"), "damaged"),
    ] {
        bench.write("bad.json", text);
        let output = bench.run("bad.json");
        assert!(
            output.code == 2 && output.stderr.contains("bad.json") && output.stderr.contains(cause),
            "{}",
            output.stderr
        );
    }
    fs::File::create(bench.path("bad.json")).unwrap().set_len(1 << 40).unwrap();
    assert!(bench.run("bad.json").stderr.contains("256 MB"));
    assert_eq!(bench.run("absent.json").code, 2);
}

#[test]
fn folders_pass_over_strays_but_not_damage() {
    let bench = Bench::new();
    bench.write("run/part.json", REAL.replace("\"complete\": true", "\"complete\": false"));
    bench.write("run/notes.txt", "hello");
    bench.write("run/earlier-runs/1/cut.json", &REAL[..300]);
    bench.write("run/package.json", "{}");
    #[cfg(unix)]
    std::os::unix::fs::symlink("..", bench.path("run/loop")).unwrap();
    let output = bench.run("run");
    assert!(output.code == 0 && output.stdout.contains("3 rows passed"), "{}", output.stderr);
    assert!(
        ["notes.txt", "package.json", "incomplete", "earlier-runs"]
            .iter()
            .all(|word| output.stderr.contains(word))
    );
    bench.write("run/cut.json", &REAL[..300]);
    assert_eq!(bench.run("run").code, 2);
}

#[test]
fn hostile_names_stay_text() {
    let (bench, name) = (Bench::new(), "=1+1|<script>[x](y)\u{1b}[31m\n*b*");
    let mut row = result(1, 1.0);
    row["device"]["name"] = name.into();
    bench.write("evil.json", file(name, vec![row]).to_string());
    bench.sweep("base", &[vec![1.0]]);
    let [terminal, csv, markdown, html] =
        ["", "--csv", "--markdown", "--html"].map(|flag| bench.run(&format!("base evil.json {flag}")).stdout);
    assert!(
        [&terminal, &csv, &markdown, &html]
            .iter()
            .all(|text| text.contains("=1+1") && !text.contains('\u{1b}'))
    );
    assert!(csv.lines().count() == 3 && csv.contains("\n'=1+1"), "{csv}");
    assert!(
        markdown.contains("=1+1\\|&lt;script&gt;\\[x\\](y)") && markdown.contains("\\*b\\*"),
        "{markdown}"
    );
    assert!(!html.contains("<script") && html.contains("&lt;script&gt;"));
}

#[test]
fn exports_have_their_tools_shapes_and_no_failed_rows() {
    let (bench, mut wrong) = (Bench::new(), result(2, 1.0));
    wrong["status"] = "fail".into();
    bench.write("a.json", file("a", vec![result(1, 1.0), wrong]).to_string());
    let parse =
        |flag: &str| serde_json::from_str::<Value>(&bench.run(&format!("a.json {flag}")).stdout).unwrap();
    let name = "babelstream/triad/tuned/precision=f64/size=1";
    assert_eq!(
        parse("--github-action-benchmark"),
        serde_json::json!([{"name": name, "unit": "ms", "value": 1000.0}])
    );
    assert_eq!(bench.run("a.json --json --csv").code, 2);
    assert_eq!(bench.run("a.json --html missing/report.html").code, 3);
}

#[test]
fn the_published_schema_is_current() {
    let published = fs::read_to_string(format!("{DOCS}/result.schema.json")).unwrap();
    assert!(
        Bench::new().run("--schema").stdout == published,
        "run: compare --schema > docs/result.schema.json"
    );
}

#[test]
fn the_shipped_sweeps_compare() {
    let bench = Bench::new();
    bench.copy_samples();
    let verdicts = bench.column("samples", "verdict");
    assert!(verdicts.iter().filter(|verdict| verdict.is_string()).count() > 50);
}

#[test]
fn a_released_sweep_opens_whole() {
    let bench = Bench::new();
    bench.copy("tests/fixtures", "released-sweep");
    let report = bench.json("released-sweep");
    let rows = report["rows"].as_array().unwrap();
    assert!(rows.len() == 3 && rows.iter().all(|row| row["status"] == "pass" && row["rounds"] == 3));
}

#[test]
fn google_benchmark_gets_one_value_a_round() {
    let bench = Bench::new();
    bench.sweep("a", &[vec![1.0], vec![2.0], vec![6.0]]);
    let export: Value = serde_json::from_str(&bench.run("a --google-benchmark").stdout).unwrap();
    let entries = export["benchmarks"].as_array().unwrap();
    let seconds: Vec<_> = entries.iter().map(|entry| entry["real_time"].as_f64().unwrap() / 1e9).collect();
    assert!(seconds.len() == 6 && seconds[..5] == [1.0, 2.0, 6.0, 3.0, 2.0]);
    assert!(
        entries[2]["run_type"] == "iteration"
            && entries[3]["name"] == "babelstream/triad/tuned/precision=f64/size=1_mean"
    );
}

#[test]
fn joined_documents_read_as_their_folder_does() {
    let bench = Bench::new();
    let runs = [1.0, 1.1].map(|seconds| file("a", vec![result(1, seconds)]));
    bench.sweep("a", &[vec![1.0], vec![1.1]]);
    let [first, second] = &runs;
    for text in [
        format!("{first:#}{second:#}"),
        format!("{first}\r\n{second}\n\n"),
        format!("[{first},{second}]"),
        format!("\u{feff}{first}\u{feff}{second}"),
    ] {
        bench.write("stdin", text);
        assert!(bench.json("stdin") == bench.json("a") && bench.json("-") == bench.json("a"));
    }
}

#[test]
fn rates_come_from_the_samples() {
    let bench = Bench::new();
    bench.sweep("a", &[vec![1e-9]]);
    bench.edit("a/0.json", |file| {
        (file["results"][0]["rate"]["value"], file["results"][0]["median_s"]) = (99.into(), 5.into())
    });
    assert!((bench.json("a")["rows"][0]["rate"].as_f64().unwrap() - 24.0).abs() < 1e-9);
}

#[test]
fn no_output_replaces_results() {
    let bench = Bench::new();
    ["before.json", "after.json", "third.json"].iter().for_each(|name| bench.write(name, REAL));
    let output = bench.run("--csv before.json after.json");
    assert!(
        output.code == 2 && output.stderr.contains("compare before.json after.json --csv"),
        "{}",
        output.stderr
    );
    for arguments in
        ["before.json --json ./before.json", "before.json --html third.json", "before.json --csv x --json x"]
    {
        assert_eq!(bench.run(arguments).code, 2, "{arguments}");
    }
    assert!(
        ["before.json", "third.json"]
            .iter()
            .all(|name| fs::read_to_string(bench.path(name)).unwrap() == REAL)
    );
    assert_eq!([0, 1].map(|_| bench.run("before.json --json out.json").code), [0, 0]);
}

#[test]
fn an_output_replaces_only_its_own_kind() {
    let bench = Bench::new();
    bench.write("a.json", REAL);
    let flags = [
        "--json",
        "--csv",
        "--markdown",
        "--html",
        "--google-benchmark",
        "--github-action-benchmark",
        "--prometheus",
        "--junit",
    ];
    for (index, flag) in flags.iter().enumerate() {
        assert_eq!([0, 1].map(|_| bench.run(&format!("a.json {flag} out-{index}")).code), [0, 0], "{flag}");
        let other = flags[(index + 1) % flags.len()];
        assert_eq!(bench.run(&format!("a.json {other} out-{index}")).code, 2, "{other} over {flag}");
        for mine in
            ["label: box\n", "<!DOCTYPE html><title>Mine</title>", "a,b\n1,2\n", "{\"benchmarks\": 1}"]
        {
            bench.write("mine", mine);
            let output = bench.run(&format!("a.json {flag} mine"));
            assert!(output.code == 2 && fs::read_to_string(bench.path("mine")).unwrap() == mine, "{flag}");
        }
    }
}

#[test]
fn endless_values_are_refused_briefly() {
    let bench = Bench::new();
    let long = format!("\"{}\"", "x".repeat(1 << 20));
    for (text, cause) in [
        (format!("[{}0]", "0,".repeat(10_000_001)), "over 10000000 values"),
        (
            REAL.replacen("\"complete\"", &format!("\"x\": [{}0], \"complete\"", "{},".repeat(1_000_001)), 1),
            "separate files",
        ),
        (REAL.replace("\"pass\"", &long), "damaged"),
    ] {
        bench.write("big.json", text);
        let output = bench.run("big.json");
        assert!(output.code == 2 && output.stderr.contains(cause) && output.stderr.len() < 4000, "{cause}");
    }
}

#[test]
fn exports_keep_every_device_count_a_search_once_and_are_never_empty() {
    let bench = Bench::new();
    let row = |device: &str, size: u64, seconds: f64| {
        let mut row = result(size, seconds);
        (row["params"]["headline"], row["device"]["name"]) = (true.into(), device.into());
        row
    };
    let rows = vec![row("one", 1 << 28, 1.0), row("one", 1 << 29, 1.0), row("two", 1 << 28, 4.0)];
    bench.write("a.json", file("a", rows).to_string());
    let export: Value = serde_json::from_str(&bench.run("a.json --github-action-benchmark").stdout).unwrap();
    let entries = export.as_array().unwrap();
    let names: Vec<_> = entries.iter().map(|entry| entry["name"].as_str().unwrap()).collect();
    assert_eq!(
        names,
        ["one/babelstream/headline/Triad/per billion", "two/babelstream/headline/Triad/per billion"]
    );
    assert!((entries[0]["value"].as_f64().unwrap() * 24e-12 * f64::from(1 << 29) - 1.0).abs() < 1e-9);

    bench.edit("a.json", |file| (0..3).for_each(|row| file["results"][row]["status"] = "fail".into()));
    for flag in ["--github-action-benchmark", "--google-benchmark"] {
        let output = bench.run(&format!("a.json {flag}"));
        assert!(output.code == 2 && output.stdout.is_empty() && output.stderr.contains("nothing to export"));
    }
}
