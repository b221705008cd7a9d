//! The first screen: what it says, that it can be traced, and that it fits.

use crate::support::{Bench, file, one_line, result};
use regex_lite::Regex;
use serde_json::{Value, json};

fn is_bound_by_memory(row: &Value) -> bool {
    row["role"]["resource"] == "memory" || row["role"]["ceilings"] == json!(["Triad"])
}

/// The real samples, and copies of the GPU's that drew 600 W: `h200` and `twin` as they were, and `h100` with less bandwidth.
fn cards() -> Bench {
    let bench = Bench::new();
    bench.copy_samples();
    for (label, model, gibibytes, slowness) in
        [("h100", "H100", 80u64, 1.4), ("h200", "H200", 140, 1.0), ("twin", "H200", 140, 1.0)]
    {
        bench.copy_gpu(label, |row| {
            let slowness = if is_bound_by_memory(row) { slowness } else { 1.0 };
            (row["device"]["name"], row["device"]["memory_bytes"]) =
                (format!("NVIDIA {model}").into(), (gibibytes << 30).into());
            if let Some(rate) = row["rate"]["value"]
                .as_f64()
                .filter(|_| row["params"]["headline"] == true && row["name"] != "fma-peak")
            {
                (row["sensors"]["power_w"], row["sensors"]["work_per_joule"]) =
                    (600.into(), (rate / slowness / 600.0).into());
            }
            slowness
        });
    }
    bench
}

#[test]
fn cards_that_differ_only_in_bandwidth_are_told_so_first() {
    let bench = cards();
    let text = one_line(&bench.run("h100 h200").stdout);
    assert!(text.starts_with("h200 (NVIDIA H200) is 1.4× faster than h100 (NVIDIA H100) in memory bandwidth, which matters for CFD"), "{text}");
    assert!(
        text.contains(
            "no clear difference in arithmetic. With a language model it is up to 1.4× faster, in "
        ) && text.contains("It has 140 GiB of memory, against 80 GiB."),
        "{text}"
    );
    assert!(one_line(&bench.run("h200 h100").stdout).contains(" is 1.4× slower than h200 "));
    // The same holds of one model before and after a change.
    bench.copy_gpu("after", |row| if is_bound_by_memory(row) { 1.4 } else { 1.0 });
    assert!(
        one_line(&bench.run("twin after").stdout)
            .starts_with("after is 1.4× slower than twin (both NVIDIA H200) in memory bandwidth.")
    );
}

#[test]
fn every_number_of_an_answer_is_in_its_tables_and_all_fits_one_screen() {
    let (bench, number) = (cards(), Regex::new(r"\b\d+(\.\d+)?(× \w+|%| \w+/s| GiB)").unwrap());
    for (arguments, most_lines) in [
        ("samples/pocl", 40),
        ("h200 --price h200=30000", 40),
        ("samples/pocl h200", 60),
        ("h200 samples/pocl", 60),
        ("h200 twin", 60),
        ("h100 h200 --price h100=25000EUR --price h200=32000EUR", 60),
        ("samples/pocl h100 h200", 60),
        ("h100 samples/pocl h200 --price h100=25000 --price pocl=99 --price h200=32000", 60),
    ] {
        let text = bench.run(arguments).stdout;
        assert!(
            text.lines().count() <= most_lines && text.lines().all(|line| line.chars().count() <= 100),
            "{text}"
        );
        let answers = bench.json(arguments)["answers"].clone();
        let answers: Vec<_> =
            answers.as_array().unwrap().iter().map(|answer| answer.as_str().unwrap()).collect();
        let tables = text.splitn(answers.len() + 1, "\n\n").last().unwrap();
        assert!(
            answers
                .iter()
                .flat_map(|answer| number.find_iter(answer))
                .all(|found| tables.contains(found.as_str())),
            "{text}"
        );
        assert!(!Regex::new(r" 0\.\d+×").unwrap().is_match(&text), "{text}");
        assert_eq!(text.contains("overall"), arguments.contains("twin"), "{text}");
    }
}

#[test]
fn a_machine_is_told_whether_it_is_at_its_limits() {
    let bench = cards();
    assert!(one_line(&bench.run("twin").stdout).contains("It runs at its hardware's limits"));
    assert!(
        one_line(&bench.run("h100").stdout).contains("falls short of its hardware's limits, with only 6")
    );
    assert!(one_line(&bench.run("samples/pocl").stdout).contains("limits are not known"));
}

#[test]
fn a_flag_shows_the_rows_with_no_name_broken() {
    let bench = cards();
    for arguments in ["samples/pocl", "samples/pocl h200"] {
        let text = bench.run(&format!("{arguments} --rows")).stdout;
        assert!(text.lines().count() > 150 && text.lines().all(|line| line.chars().count() <= 100), "{text}");
        for row in
            bench.json(arguments)["rows"].as_array().unwrap().iter().filter(|row| row["headline"] == false)
        {
            let mut words = row["params"]
                .as_object()
                .unwrap()
                .iter()
                .map(|(name, value)| format!("{name}={value}").replace('"', ""));
            assert!(
                text.contains(row["variant"].as_str().unwrap()) && words.all(|word| text.contains(&word)),
                "{row}"
            );
        }
    }
}

#[test]
fn a_cause_of_many_rows_is_said_once_and_a_gate_names_them_all() {
    let (bench, cause) = (Bench::new(), "the compiler ran out of registers again");
    let broken = |size| {
        let mut row = result(size, 1.0);
        (row["status"], row["reason"]) = ("error".into(), cause.into());
        row
    };
    bench.steady("base", &[1.0; 30]);
    bench.write("new", file("new", (1..=30).map(broken).collect()).to_string());
    let output = bench.run("base new --fail-slower 5");
    assert!(
        [&output.stdout, &output.stderr].iter().all(|text| one_line(text).matches(cause).count() == 1),
        "{}",
        output.stdout
    );
    assert!(
        output.code == 1 && (1..=30).all(|size| output.stderr.contains(&format!("size={size}\n"))),
        "{}",
        output.stderr
    );
}

#[test]
fn a_price_and_the_energy_divide_the_rate() {
    let bench = cards();
    let arguments = "h100 h200 --price H100=$25,000 --price h200=$35,000";
    let (report, text) = (bench.json(arguments), one_line(&bench.run(arguments).stdout));
    assert!(
        text.contains("it gives as much for each $") && text.contains("covers the card and its memory"),
        "{text}"
    );
    let scores = report["machines"][1]["scorecard"].as_array().unwrap();
    for figure in ["Triad", "GEMM on matrix units, bf16", "GEMM on matrix units", "GEMM on matrix units, f64"]
    {
        let score = scores.iter().find(|score| score["figure"] == figure).unwrap();
        let [rate, per_price, per_joule, power] = ["rate", "rate_per_price", "work_per_joule", "power_w"]
            .map(|field| score[field].as_f64().unwrap());
        assert!(
            (per_price * 35_000.0 / rate - 1.0).abs() < 1e-9
                && (0.75..1.1).contains(&(per_joule * power / rate)),
            "{score}"
        );
    }
    for (flags, cause) in [
        ("--price h300=5", "they are 'h100' and 'h200'"),
        ("--price h100=5€ --price h200=5$", "one currency"),
        ("--price h100=5 --price h100=6", "two prices"),
        ("--price NVIDIA=5", "name its model"),
        ("--price h100=free", "a number above 0"),
        ("--price 5", "a label and an amount"),
    ] {
        let output = bench.run(&format!("h100 h200 {flags}"));
        assert!(output.code == 2 && output.stderr.contains(cause), "{}", output.stderr);
    }
}

#[test]
fn anonymous_outputs_name_no_host_user_path_or_card() {
    let bench = Bench::new();
    for (node, folder) in (0..4).map(|node| (node, format!("secret-rack/secret{node}"))) {
        let (mut row, mut failed) = (result(1 << 28, if node == 0 { 2.0 } else { 1.0 }), result(2, 1.0));
        row["config"] = json!({"kernel_dir": format!("secret{node}s")});
        (failed["status"], failed["reason"]) =
            ("error".into(), format!("secret{node}: C:\\Users\\secret\\k.cl:3 and /home/secret/k.h").into());
        for device in [&mut row["device"], &mut failed["device"]] {
            (device["uuid"], device["serial"]) = ("secret-uuid".into(), "secret-serial".into());
        }
        let mut run = file(&format!("secret{node}"), vec![row, failed]);
        run["host"]["setup"] = json!({"kernel_release": "6.1.0-secret", "environment": {"CUDA_VISIBLE_DEVICES": format!("GPU-secret{node}")}});
        bench.write(&format!("{folder}/round-1/a.json"), run.to_string());
        (run["results"], run["aborted"], run["complete"]) = (json!([]), "crashed".into(), false.into());
        run["command"] = json!(["x", "--label", "secret one", "--kernel-dir=secret", "~secret/my file.toml"]);
        bench.write(&format!("{folder}/round-1/b.json"), run.to_string());
        bench.write(&format!("{folder}/sweep.txt"), "label: x");
    }
    let formats = [
        "--rows",
        "--json",
        "--csv",
        "--markdown",
        "--html",
        "--prometheus",
        "--junit",
        "--google-benchmark",
        "--github-action-benchmark",
    ];
    for (inputs, format) in formats.iter().flat_map(|format| {
        [
            ("secret-rack --fail-outliers", format),
            ("secret-rack/secret1 secret-rack/secret0 --price secret0=5", format),
        ]
    }) {
        let (open, hidden) =
            (bench.run(&format!("{inputs} {format}")), bench.run(&format!("{inputs} --anonymous {format}")));
        assert!(
            open.code == hidden.code && open.code < 2 && !hidden.stdout.contains("secret"),
            "{format}: {}{}",
            hidden.stdout,
            hidden.stderr
        );
    }
    assert!(bench.run("secret-rack --anonymous").stdout.contains("is bad: host-1."));
}
