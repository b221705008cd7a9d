//! Headline figures, their doubts, and the charts of a machine's limits.

mod support;

use serde_json::{Value, json};
use support::{Bench, file, result};

/// A result of a benchmark that `compare` has never heard of, at `rate` GFLOP/s.
fn novel(figure: &str, size: u64, rate: f64) -> Value {
    let mut row = result(size, 2e-9 * size as f64 / rate);
    (row["name"], row["rate"]["unit"], row["sources"]) =
        (figure.into(), "GFLOP/s".into(), json!({"x.cl": "1"}));
    row["params"]["headline"] = true.into();
    row["role"] = json!({"figure": figure, "swept": "size", "ceilings": if figure == "Limit" { vec![] } else { vec!["Limit"] }});
    row
}

fn score(bench: &Bench, arguments: &str, figure: &str) -> Value {
    let scores = bench.json(arguments)["machines"][0]["scorecard"].clone();
    scores.as_array().unwrap().iter().find(|score| score["figure"] == figure).unwrap().clone()
}

#[test]
fn a_figure_says_whether_it_is_the_devices_best() {
    const M: u64 = 1 << 20;
    for (rungs, notes) in [
        (vec![(M, 5.0), (4 * M, 9.0), (16 * M, 9.1)], json!([])),
        (vec![(M, 5.0), (4 * M, 9.0)], json!(["still rising"])),
        (vec![(64, 9.0), (128, 1.0)], json!(["launch-bound"])),
        (vec![(M, 9.0)], json!(["one size, so perhaps still rising"])),
    ] {
        let bench = Bench::new();
        bench.write(
            "a",
            file("a", rungs.iter().map(|&(size, rate)| novel("Sort", size, rate)).collect()).to_string(),
        );
        assert_eq!(score(&bench, "a", "Sort")["notes"], notes);
    }
}

#[test]
fn a_ceiling_is_its_best_sample_and_passing_it_is_flagged() {
    for (rate, share, flagged) in [(12.0, 0.6, false), (21.0, 1.05, true)] {
        let (bench, mut limit) = (Bench::new(), novel("Limit", 1_000_000_000, 10.0));
        limit["samples_s"] = json!([0.2, 0.1, 0.2]);
        bench.write("a", file("a", vec![limit, novel("Sort", 1 << 30, rate)]).to_string());
        let sort = score(&bench, "a", "Sort");
        assert!((sort["share"].as_f64().unwrap() - share).abs() < 1e-9);
        assert_eq!(sort["notes"].to_string().contains("over its ceiling"), flagged);
    }
}

#[test]
fn the_first_releases_files_get_the_same_doubts() {
    let bench = Bench::new();
    bench.write("cached", file("a", vec![result(1 << 10, 1e-7), result(1 << 20, 1e-3)]).to_string());
    bench.write("past", file("a", vec![result(1 << 20, 1e-4), result(1 << 25, 0.1)]).to_string());
    let [cached, past] = ["cached", "past"].map(|name| score(&bench, name, "Triad"));
    assert!(
        cached["notes"] == json!(["in cache"])
            && cached["params"]["size"] == 1 << 20
            && past["params"]["size"] == 1 << 25
    );
    bench.copy("tests/fixtures", "released-h100");
    assert_eq!(score(&bench, "released-h100", "Adam")["notes"][0], "launch-bound");
}

#[test]
fn ladders_may_end_apart_and_machines_meet_at_their_best_rates() {
    let bench = Bench::new();
    for (label, threads, rungs) in
        [("a", 1, vec![(1 << 20, 1.0), (1 << 21, 1.0)]), ("b", 8, vec![(1 << 20, 2.0), (1 << 24, 8.0)])]
    {
        let mut rows: Vec<_> = rungs
            .into_iter()
            .map(|(size, rate)| novel("Sort", size, rate))
            .chain([result(1, 1.0 / f64::from(threads).cbrt())])
            .collect();
        rows.iter_mut().for_each(|row| row["device"]["compute_units"] = threads.into());
        bench.write(label, file("box", rows).to_string());
    }
    let output = bench.run("a b --fail-slower 10 --strict");
    let text = output.stdout.replace('\n', " ");
    assert!(
        output.code == 0 && text.starts_with("8 threads is 2.0\u{d7} faster than 1 thread overall"),
        "{text}{}",
        output.stderr
    );
    assert!(
        text.contains("on the 1 case that both ran")
            && text.contains("4.0\u{d7} faster than 1 thread at the best rates"),
        "{text}"
    );
    assert!(bench.run("a b --html").stdout.contains("Scaling with threads"));
}
