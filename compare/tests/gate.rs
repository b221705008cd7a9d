//! What `--fail-slower` and `--strict` let through.

mod support;

use serde_json::{Value, json};
use support::{Bench, file, result};

fn gate(bench: &Bench, arguments: &str) -> i32 {
    bench.run(&format!("{arguments} --fail-slower 10")).code
}

fn death(label: &str) -> String {
    let mut death = file(label, vec![]);
    (death["complete"], death["aborted"]) = (false.into(), "timed out after 5 s".into());
    death.to_string()
}

#[test]
fn only_a_confident_slowdown_trips_it() {
    let bench = Bench::new();
    bench.steady("base", &[1.0, 1.0]);
    bench.steady("slow", &[1.0, 1.25]);
    bench.write("other", file("other", vec![result(77, 1.0)]).to_string());
    for (arguments, code) in [
        ("base slow", 0),
        ("base slow --fail-slower 10", 1),
        ("base slow --fail-slower 24", 0),
        ("base slow --fail-slower 10 --filter size=1$", 0),
        ("slow base --fail-slower 0", 0),
        ("base other", 2),
        ("base --fail-slower 10", 2),
        ("base slow --filter nothing", 2),
    ] {
        assert_eq!(bench.run(arguments).code, code, "{arguments}");
    }
}

#[test]
fn machines_meet_their_own_partners() {
    let bench = Bench::new();
    for (folder, time) in [
        ("old/fast", 1.0),
        ("old/slow", 20.0),
        ("new/fast", 3.0),
        ("new/slow", 20.0),
        ("few/slow", 20.0),
        ("few/third", 90.0),
    ] {
        bench.steady(folder, &[time]);
    }
    assert_eq!(gate(&bench, "old old"), 0);
    let output = bench.run("old new --fail-slower 10");
    assert!(
        output.code == 1 && output.stderr.lines().count() == 1 && output.stderr.contains("regression: fast"),
        "{}",
        output.stderr
    );
    let output = bench.run("old few --fail-slower 10");
    assert!(
        output.code == 0
            && ["fast has no partner", "third has no partner"]
                .iter()
                .all(|text| output.stdout.contains(text))
    );
    assert_eq!(gate(&bench, "old few --strict"), 1);
}

#[test]
fn a_row_that_stops_passing_trips_it_even_in_one_round() {
    for status in ["unsupported", "unverified", "error", "fail"] {
        for rounds in [1, 3] {
            let bench = Bench::new();
            bench.steady("base", &[1.0]);
            bench.steady("new", &[1.0]);
            (0..rounds).for_each(|round| {
                bench.edit(&format!("new/{round}.json"), |file| file["results"][0]["status"] = status.into())
            });
            assert_eq!(gate(&bench, "base new"), 1, "{status}");
            // With nothing judged, it is still no pass.
            assert_eq!(gate(&bench, "new base"), 2, "{status}");
        }
    }
}

#[test]
fn lost_runs_trip_it_and_a_deliberate_subset_is_only_counted() {
    let bench = Bench::new();
    for folder in ["base", "cut", "late", "flaky"] {
        bench.steady(folder, &[1.0, 1.0]);
    }
    bench.steady("part", &[1.0]);
    bench.edit("cut/1.json", |file| {
        (file["complete"], file["results"]) = (false.into(), json!([result(1, 1.0)]))
    });
    bench.edit("late/1.json", |file| file["complete"] = false.into());
    bench.write("flaky/1.json", death("flaky"));
    bench.write("flaky/2.json", death("flaky"));
    bench.write("dead/0.json", death("dead"));
    for (arguments, code) in [
        ("base cut", 1),
        ("base cut/1.json", 1),
        ("base flaky", 1),
        ("base dead", 1),
        ("base late", 0),
        ("cut cut", 0),
        ("flaky flaky", 0),
        ("base part", 0),
        ("base part --strict", 1),
    ] {
        assert_eq!(gate(&bench, arguments), code, "{arguments}");
    }
    assert!(bench.run("base part --brief").stdout.contains("1 missing"));
}

#[test]
fn gross_slowdowns_are_found_however_much_their_rounds_differ() {
    for factors in [&[5.0, 6.0][..], &[3.0, 10.0, 30.0]] {
        for base_rounds in [1, 2, 3] {
            let bench = Bench::new();
            bench.sweep("base", &[vec![1.0], vec![1.1], vec![0.9]][..base_rounds]);
            bench.sweep("new", &factors.iter().map(|&factor| vec![factor]).collect::<Vec<_>>());
            assert!(
                bench.column("base new", "verdict") == ["slower"] && gate(&bench, "base new") == 1,
                "{factors:?}"
            );
            assert_eq!(bench.column("new base", "verdict"), ["faster"]);
        }
    }
}

#[test]
fn a_strict_gate_says_what_would_decide() {
    let bench = Bench::new();
    bench.steady("base", &[1.0]);
    bench.sweep("unsure", &[vec![0.95], vec![1.0], vec![1.06]]);
    let output = bench.run("base unsure --fail-slower 10 --strict");
    assert!(output.code == 4 && output.stderr.contains("rounds a side"), "{}", output.stderr);
    assert_eq!([gate(&bench, "base unsure"), gate(&bench, "base base --strict")], [0, 0]);

    let mut wild = result(1, 1.0);
    wild["flags"] = json!(["too-noisy"]);
    bench.write("wild", file("wild", vec![wild]).to_string());
    assert_eq!(bench.column("base wild", "ratio"), [Value::Null]);
    assert_eq!([gate(&bench, "base wild"), gate(&bench, "base wild --strict")], [2, 4]);
}
