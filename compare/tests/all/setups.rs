//! Unlike runs stay apart, are named by what differs, and lead to a plain answer.

use crate::support::{Bench, file, result};
use serde_json::{Value, json};

fn stock() -> Value {
    let mut run = file("box", vec![result(1, 1.0)]);
    run["host"] = json!({"label": "box", "cpu": "chip", "cores": 2, "setup": {"governor": "performance"}});
    run["results"][0]["sources"] = json!({"tuned.cl": "aaaa"});
    run["results"][0]["config"] = json!({"width": 8});
    run["results"][0]["device"]["platform"] = "Portable Computing Language".into();
    run["results"][0]["device"]["driver"] = "3.1+debian".into();
    run
}

type Change = fn(&mut Value);

#[test]
fn each_difference_is_named_and_never_pooled() {
    let changes: [(Change, [&str; 2], &str); 7] = [
        (
            |run| {
                run["results"][0]["device"]["driver"] = "7.1".into();
                run["results"][0]["device"]["name"] = "cpu-chip".into();
            },
            ["PoCL 3.1", "PoCL 7.1"],
            "driver",
        ),
        (
            |run| run["results"][0]["device"]["compute_units"] = 1.into(),
            ["2 threads", "1 thread"],
            "thread count",
        ),
        (
            |run| run["host"]["cores"] = 1.into(),
            ["usable CPU count 2", "usable CPU count 1"],
            "usable CPU count",
        ),
        (
            |run| {
                run["results"][0]["sources"]["tuned.cl"] = "bbbb".into();
                run["results"][0]["config"]["kernel_dir"] = "mine".into();
            },
            ["stock kernels", "edited kernels"],
            "kernel file babelstream/tuned.cl",
        ),
        (
            |run| run["host"]["setup"]["environment"] = json!({"POCL_X": "-O0"}),
            ["POCL_X unset", "POCL_X=-O0"],
            "POCL_X",
        ),
        (
            |run| run["host"]["setup"]["governor"] = "slow".into(),
            ["governor performance", "governor slow"],
            "governor",
        ),
        (|run| run["results"][0]["config"]["width"] = 4.into(), ["width 8", "width 4"], "width"),
    ];
    for (change, names, what) in changes {
        let (bench, mut changed) = (Bench::new(), stock());
        change(&mut changed);
        bench.write("both/0.json", stock().to_string());
        bench.write("both/1.json", changed.to_string());
        let machines = &bench.json("both")["machines"];
        assert_eq!([&machines[0]["name"], &machines[1]["name"]], names);
        let text = bench.run("both").stdout;
        assert!(text.contains(&format!("{what} differs")) && text.matches("differs:").count() == 1, "{text}");
    }
}

#[test]
fn like_runs_are_rounds_with_a_range_of_dates() {
    let bench = Bench::new();
    for (day, time) in [(1, 1.0), (9, 1.1)] {
        let mut run = stock();
        run["started"] = format!("2026-03-0{day}T10:00:00Z").into();
        run["results"][0]["samples_s"] = json!([time]);
        bench.write(&format!("runs/{day}.json"), run.to_string());
    }
    assert_eq!(bench.json("runs")["machines"][0]["rounds"], 2);
    assert!(bench.run("runs --markdown").stdout.contains("2026-03-01 to 2026-03-09"));
}

#[test]
fn the_answer_comes_first_and_the_worst_row_next() {
    let bench = Bench::new();
    bench.steady("a", &[1.0, 1.0, 1.0, 1.0]);
    bench.steady("b", &[1.0, 4.0, 0.5, 8.0]);
    let text = bench.run("a b").stdout;
    assert!(
        text.starts_with(
            "b is 2.0\u{d7} slower than a overall (\u{b1}1.5%), on the 4 rows that both ran on chip."
        ),
        "{text}"
    );
    assert!(text.contains("Of 4 rows: 1 faster, 2 slower, 1 same") && !text.contains("size=1"), "{text}");
    assert!(["size=4", "size=2", "size=3"].map(|row| text.find(row).unwrap()).is_sorted());
    let ticket = bench.run("a b --brief --markdown").stdout;
    assert!(
        ticket.starts_with("**b is 2.0") && ticket.contains("size=4") && !ticket.contains("size=1"),
        "{ticket}"
    );
    assert!(bench.run("a b --html").stdout.contains("</h1><p class=\"answer\">b is 2.0"));
}

#[test]
fn different_devices_are_no_warning() {
    let bench = Bench::new();
    bench.copy_samples();
    for arguments in ["samples/pocl samples/h200", "samples/pocl", "samples samples"] {
        let text = bench.run(arguments).stdout;
        assert!(!text.contains("device differs") && !text.contains("driver differs"), "{text}");
    }
}

#[test]
fn sides_are_named_as_the_user_named_them() {
    let (bench, mut fewer) = (Bench::new(), stock());
    fewer["host"]["cores"] = 1.into();
    bench.write("runs/before/0.json", stock().to_string());
    bench.write("runs/after/0.json", fewer.to_string());
    let text = bench.run("runs/before runs/after").stdout;
    assert!(
        text.starts_with("after cannot be told from before") && text.contains("usable CPU count differs"),
        "{text}"
    );
}

#[test]
fn a_cases_own_flags_make_rows_and_never_machines() {
    let bench = Bench::new();
    let cases: [(&str, Change); 4] = [
        ("", |_| {}),
        ("--set width=4", |run| run["results"][0]["config"]["width"] = 4.into()),
        ("--kernel-dir mine", |run| run["results"][0]["sources"]["tuned.cl"] = "bbbb".into()),
        ("--threads 1", |run| run["results"][0]["device"]["compute_units"] = 1.into()),
    ];
    bench.write("box/sweep.txt", "label: box");
    for (index, (flags, change)) in cases.into_iter().enumerate() {
        for round in [1, 2] {
            let (mut run, path) = (stock(), format!("box/round-{round}/{index}.json"));
            change(&mut run);
            run["command"] = format!("babelstream -s 1 {flags} --json={path}").split_whitespace().collect();
            run["results"][0]["samples_s"] = json!([round]);
            bench.write(&path, run.to_string());
        }
    }
    let report = bench.json("box");
    let rows = report["rows"].as_array().unwrap();
    assert!(
        report["machines"].as_array().unwrap().len() == 1 && rows.iter().all(|row| row["rounds"] == 2),
        "{report}"
    );
    let own: Vec<_> =
        rows.iter().map(|row| json!([row["params"]["case"], row["params"]["threads"]])).collect();
    assert_eq!(
        json!(own),
        json!([["--kernel-dir mine", null], ["--set width=4", null], [null, null], [null, 1]])
    );
}

#[test]
fn the_first_sentence_hides_neither_a_crash_nor_a_slower_row() {
    let bench = Bench::new();
    bench.steady("a", &[1.0, 1.0]);
    bench.steady("b", &[0.5, 2.0]);
    assert!(bench.json("a b")["answers"][0].as_str().unwrap().ends_with(", but 1 row got slower."));
    let mut death = file("a", vec![]);
    (death["complete"], death["aborted"]) = (false.into(), "crashed with signal 6".into());
    bench.write("a/dead.json", death.to_string());
    assert!(bench.run("a").stdout.starts_with("a (chip): 1 run did not finish, and 2 rows passed."));
}
