//! What `--fail-slower` and `--strict` let through.

use crate::support::{Bench, file, normal, result};
use rand::{SeedableRng, rngs::SmallRng};
use serde_json::{Value, json};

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
        output.code == 1
            && output.stderr.matches("regression").count() == 1
            && output.stderr.contains("regression: fast"),
        "{}",
        output.stderr
    );
    let output = bench.run("old few --fail-slower 10");
    assert!(output.code == 1 && output.stderr.contains("fast: it is now missing"), "{}", output.stderr);
    let output = bench.run("old few --fail-slower 10 --allow-missing");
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
fn lost_runs_and_rows_trip_it_unless_the_subset_is_deliberate() {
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
        ("base part", 1),
        ("base part --allow-missing", 0),
        ("base cut --allow-missing", 1),
        ("base dead --allow-missing", 1),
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
    assert_eq!([gate(&bench, "base wild"), gate(&bench, "base wild --strict")], [4, 4]);
}

/// A process's time is off by as much as its samples scatter, which in every tenth row is a great deal.
fn noisy_round(random: &mut SmallRng, factors: &[f64], samples: usize) -> Vec<Value> {
    let row = |(size, factor): (u64, &f64)| {
        let deviation = if size % 10 == 1 { 0.6 } else { 0.02 };
        let (mut row, seconds) = (result(size, 1.0), factor * (0.5 * deviation * normal(random)).exp());
        row["samples_s"] = (0..samples).map(|_| seconds * (deviation * normal(random)).exp()).collect();
        row
    };
    (1..).zip(factors).map(row).collect()
}

fn write_round(bench: &Bench, name: &str, rows: Vec<Value>) {
    bench.write(name, file(name, rows).to_string());
}

#[test]
fn a_slowdown_of_every_row_is_found_in_one_noisy_round_unless_it_was_contended() {
    let (bench, mut random) = (Bench::new(), SmallRng::seed_from_u64(3));
    for factor in [1.5, 3.0, 5.0] {
        write_round(&bench, "base", noisy_round(&mut random, &[1.0; 100], 9));
        let mut slow = noisy_round(&mut random, &[factor; 100], 9);
        write_round(&bench, "slow", slow.clone());
        // A short case escapes the flag.
        slow[20..].iter_mut().for_each(|row| row["flags"] = json!(["contended"]));
        write_round(&bench, "busy", slow);
        assert_eq!([gate(&bench, "base slow"), gate(&bench, "base busy")], [1, 4], "{factor}");
    }
}

#[test]
fn one_row_that_is_twice_as_slow_never_passes() {
    let (bench, mut random) = (Bench::new(), SmallRng::seed_from_u64(4));
    for slow in 0..24 {
        let (mut factors, folder) = ([1.0; 6], format!("try-{slow}"));
        for (side, factor) in [("base", 1.0), ("new", 2.0)] {
            factors[slow % 2] = factor;
            for round in 0..=slow % 3 {
                let rows = noisy_round(&mut random, &factors, [1, 5, 9, 40][slow / 6]);
                bench.write(&format!("{folder}/{side}/{round}.json"), file(side, rows).to_string());
            }
        }
        assert!([1, 4].contains(&gate(&bench, &format!("{folder}/base {folder}/new"))), "{slow}");
    }
}

#[test]
fn real_rounds_of_one_machine_are_no_regression_and_a_pass_says_what_it_ruled_out() {
    let bench = Bench::new();
    bench.copy_rounds();
    for round in [2, 3] {
        let output = bench.run(&format!("h100-1 h100-{round} --fail-slower 10"));
        assert!(
            output.code == 0 && output.stderr.starts_with("passed: no slowdown past 10% was found"),
            "{}",
            output.stderr
        );
        // Two shared cores cannot rule a slowdown out, and must not invent one.
        assert_eq!(gate(&bench, &format!("pocl-1 pocl-{round}")), 4);
    }
    // All the rounds of both machines, against themselves.
    for (machine, round) in
        ["h100", "pocl"].into_iter().flat_map(|machine| [1, 2, 3].map(|round| (machine, round)))
    {
        let name = format!("{machine}-{round}");
        bench.edit(&name, |file| file["host"]["label"] = machine.into());
        bench.write(&format!("all/{name}.json"), std::fs::read(bench.path(&name)).unwrap());
    }
    assert_eq!(gate(&bench, "all all"), 0);
}

#[test]
fn a_wrong_result_trips_it_whatever_the_base_had() {
    for (base_status, size) in [("pass", 77), ("unsupported", 2), ("fail", 2)] {
        let (bench, mut earlier, mut wrong) = (Bench::new(), result(size, 1.0), result(2, 1.0));
        (earlier["status"], wrong["status"], wrong["reason"]) =
            (base_status.into(), "fail".into(), "c[3] is 7".into());
        write_round(&bench, "base", vec![result(1, 1.0), earlier]);
        write_round(&bench, "new", vec![result(1, 1.0), wrong.clone()]);
        write_round(&bench, "alone", vec![wrong]);
        for arguments in ["base new --fail-slower 10", "base alone --fail-slower 10"] {
            let output = bench.run(arguments);
            assert!(output.code == 1 && output.stderr.contains("is fail (c[3] is 7)"), "{}", output.stderr);
        }
    }
}

#[test]
fn single_samples_decide_nothing_and_show_no_spread() {
    let bench = Bench::new();
    for (name, seconds) in [("base", 1.0), ("same", 1.0), ("slow", 30.0)] {
        let single = |size| {
            let mut row = result(size, seconds);
            row["samples_s"] = json!([seconds]);
            row
        };
        write_round(&bench, name, (1..30).map(single).collect());
    }
    assert_eq!([gate(&bench, "base same"), gate(&bench, "base slow")], [4, 4]);
    assert_eq!(bench.json("base")["machines"][0]["scorecard"][0]["error"], Value::Null);
}

#[test]
fn rows_whose_work_differs_are_not_compared_by_time() {
    let (bench, mut less) = (Bench::new(), result(1, 0.5));
    less["work"]["bytes"] = 12.into();
    write_round(&bench, "base", vec![result(1, 1.0), result(2, 1.0)]);
    write_round(&bench, "new", vec![less, result(2, 1.0)]);
    assert_eq!(bench.column("base new", "verdict"), [Value::Null, "inconclusive".into()]);
    assert_eq!(gate(&bench, "base new"), 4);
}

#[test]
fn a_run_that_slows_midway_is_told_with_both_rates_and_does_not_pass() {
    let (bench, mut slowing) = (Bench::new(), result(1_000_000_000, 1.0));
    slowing["samples_s"] = [[1.0; 6], [1.0; 6], [2.0; 6]].concat().into();
    write_round(&bench, "base", vec![result(1_000_000_000, 1.0)]);
    write_round(&bench, "new", vec![slowing]);
    assert_eq!(bench.column("base new", "notes"), ["drifting from 24.00 to 12.00"]);
    assert_eq!(gate(&bench, "base new"), 4);
}

#[test]
fn same_says_what_it_does_not_rule_out() {
    let bench = Bench::new();
    bench.steady("base", &[1.0]);
    bench.steady("new", &[1.001]);
    let output = bench.run("base new --fail-slower 10");
    assert!(
        [output.stdout, output.stderr].iter().all(|text| text.contains("strikes fewer than 63% of runs"))
    );
}
