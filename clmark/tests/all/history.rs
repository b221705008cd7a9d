//! `clmark history` on made-up nights.

use serde_json::{Value, json};
use std::path::Path;
use std::{fs, process};

const NIGHTS: usize = 30;
/// The night of 2026-03-21.
const STEP: usize = 20;

/// Three rows with a little noise, of which Add and Triad take so many times as long.
fn run(night: usize, slowness: f64) -> Value {
    let row = |(index, name): (usize, &str)| {
        let noise = 0.002 * (((night * 7 + index * 3) * (night + 5) % 11) as f64 - 5.0);
        let seconds = (1.0 + noise) * if name == "copy" { 1.0 } else { slowness };
        json!({
            "name": name, "variant": "tuned", "params": {"size": 4096}, "status": "pass", "samples_s": vec![seconds; 3],
            "device": {"name": "chip", "type": "gpu", "platform": "platform", "driver": "1.0", "compute_units": 2},
        })
    };
    json!({
        "schema_version": 1, "benchmark": "babelstream", "complete": true, "host": {"label": "box"},
        "started": format!("2026-03-{:02}T02:00:00Z", night + 1),
        "results": (0..).zip(["copy", "add", "triad"]).map(row).collect::<Value>(),
    })
}

fn stepping(slowness: f64) -> Vec<Value> {
    (0..NIGHTS).map(|night| run(night, if night < STEP { 1.0 } else { slowness })).collect()
}

fn set_device(run: &mut Value, field: &str, value: Value) {
    run["results"].as_array_mut().unwrap().iter_mut().for_each(|row| row["device"][field] = value.clone());
}

fn write(folder: &Path, name: &str, text: &str) {
    fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    fs::write(folder.join(name), text).unwrap();
}

/// The status, the output on one line, and the errors.
fn history_in(folder: &Path, flags: &str) -> (i32, String, String) {
    let mut command = process::Command::new(env!("CARGO_BIN_EXE_clmark"));
    let output = command
        .args(["history", "nights"])
        .args(flags.split_whitespace())
        .current_dir(folder)
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap().replace('\n', " ");
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

/// The folders' names run against the dates.
fn history(runs: &[Value], flags: &str) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    for (index, run) in runs.iter().enumerate() {
        write(folder.path(), &format!("nights/{}/round-1/a.json", 999 - index), &run.to_string());
    }
    history_in(folder.path(), flags)
}

fn report(runs: &[Value]) -> Value {
    serde_json::from_str(&history(runs, "--json").1).unwrap()
}

#[test]
fn a_step_is_one_sentence_whatever_else_happens_to_the_nights() {
    let mut runs = stepping(1.06);
    for run in &mut runs[STEP..] {
        set_device(run, "driver", "2.0".into());
        set_device(run, "index", 1.into());
    }
    runs[5] = run(5, 1.5);
    runs[7]["results"][1]["status"] = "fail".into();
    runs[25..].iter_mut().for_each(|run| run["results"][0]["params"]["size"] = 8192.into());
    runs.drain(10..13);
    let sentence =
        "From 2026-03-21, babelstream's Add and Triad are 6% slower; the driver changed that night.";
    for flag in ["", "--markdown", "--html"] {
        let (status, text, _) = history(&runs, flag);
        assert!(
            status == 0 && text.contains(sentence) && text.contains("did not last: 2026-03-06 (2 rows)"),
            "{text}"
        );
    }
    let changes = &report(&runs)["changes"];
    assert_eq!(changes.as_array().unwrap().len(), 2);
    for (field, value) in [
        ("machine", "box"),
        ("benchmark", "babelstream"),
        ("variant", "tuned"),
        ("started", "2026-03-21T02:00:00Z"),
        ("kind", "step"),
    ] {
        assert_eq!(changes[0][field], value);
    }
    assert!(
        (changes[0]["ratio"].as_f64().unwrap() - 1.06).abs() < 0.005
            && changes[0]["params"] == json!({"size": 4096})
    );
}

#[test]
fn the_gate_fails_on_what_still_stands_and_is_not_accepted() {
    let with =
        |slowness: fn(usize) -> f64| (0..NIGHTS).map(|night| run(night, slowness(night))).collect::<Vec<_>>();
    let mut wrong = stepping(1.0);
    wrong[NIGHTS - 1]["results"][0]["status"] = "fail".into();
    let mut dead = stepping(1.0);
    (dead[NIGHTS - 1]["aborted"], dead[NIGHTS - 1]["results"]) = ("crashed".into(), json!([]));
    for (story, runs, flags, status) in [
        ("a step", stepping(1.2), "", 1),
        ("a small step", stepping(1.06), "", 0),
        ("a gain", stepping(0.5), "", 0),
        ("a step on the day", stepping(1.2), "--since 2026-03-21", 1),
        ("an accepted step", stepping(1.2), "--since 2026-03-22", 0),
        ("another row's step", stepping(1.2), "--filter copy", 0),
        ("two small steps", with(|night| 1.07f64.powi(night as i32 / 10)), "", 1),
        ("a drift", with(|night| 1.0 + 0.006 * night as f64), "", 1),
        (
            "a drift that is mostly accepted",
            with(|night| 1.0 + 0.006 * night as f64),
            "--since 2026-03-22",
            0,
        ),
        ("a mended step", with(|night| if (10..20).contains(&night) { 1.2 } else { 1.0 }), "", 0),
        ("a step mended last night", with(|night| if (10..29).contains(&night) { 1.2 } else { 1.0 }), "", 0),
        ("a lost gain", with(|night| if (10..20).contains(&night) { 0.8 } else { 1.0 }), "", 1),
        ("a bad last night", with(|night| if night == 29 { 2.0 } else { 1.0 }), "", 0),
        ("a wrong result", wrong, "--since 2027-01-01", 1),
        ("a dead last night", dead, "", 1),
        ("too few nights", stepping(1.0)[..4].to_vec(), "", 4),
        ("a date of unknown order", stepping(1.0), "--since 03/04/2026", 2),
    ] {
        let (found, _, errors) = history(&runs, &format!("--fail-slower 10 {flags}"));
        assert_eq!(found, status, "{story}: {errors}");
    }
}

#[test]
fn the_gate_fails_on_what_has_vanished_until_that_is_accepted() {
    let changed = |from: usize, change: fn(&mut Value)| {
        let mut runs = stepping(1.0);
        runs[from..].iter_mut().for_each(change);
        runs
    };
    let dropped = changed(22, |run| drop(run["results"].as_array_mut().unwrap().pop()));
    let refused = changed(29, |run| run["results"][2]["status"] = "unsupported".into());
    let unverified = changed(29, |run| run["results"][2]["status"] = "unverified".into());
    let mut twins = stepping(1.0);
    twins.extend(stepping(1.0).into_iter().take(25).map(|mut run| {
        set_device(&mut run, "index", 1.into());
        run
    }));
    for (runs, words) in [
        (dropped, "triad tuned size=4096 has not passed from 2026-03-23"),
        (refused, "triad tuned size=4096 is unsupported"),
        (unverified, "triad tuned size=4096 is unverified"),
        (twins, "box (device 1): it has no results after 2026-03-25"),
    ] {
        let (status, _, errors) = history(&runs, "--fail-slower 5");
        assert!(status == 1 && errors.contains(words) && errors.contains("--since"), "{errors}");
        let (status, _, errors) = history(&runs, "--fail-slower 5 --since 2026-03-31");
        assert_eq!(status, 0, "{errors}");
    }
    let errors = changed(29, |run| {
        run["results"][0]["sensors"] = json!({"ecc": {"uncorrected": 1, "new_uncorrected": 1}})
    });
    let (status, _, errors) = history(&errors, "--fail-slower 5");
    assert!(status == 1 && errors.contains("1 new uncorrectable ECC error"), "{errors}");
}

#[test]
fn any_layout_gives_the_same_changes() {
    let (runs, layouts) =
        (stepping(1.2), ["nights/N.json", "nights/N/a.json", "nights/box/earlier-runs/N/round-1/a.json"]);
    for layout in layouts {
        let folder = tempfile::tempdir().unwrap();
        for (night, run) in runs.iter().enumerate() {
            write(folder.path(), &layout.replace('N', &night.to_string()), &run.to_string());
        }
        // A second copy of every night is no more evidence.
        write(
            folder.path(),
            "nights/all.jsonl",
            &runs.iter().map(|run| format!("{run}\n")).collect::<String>(),
        );
        assert_eq!(
            serde_json::from_str::<Value>(&history_in(folder.path(), "--json").1).unwrap(),
            report(&runs),
            "{layout}"
        );
    }
}

#[test]
fn devices_side_by_side_are_machines_and_one_in_place_of_another_is_not() {
    let mut twins = stepping(1.0);
    for (night, mut run) in stepping(1.2).into_iter().enumerate() {
        set_device(&mut run, "index", 1.into());
        run["started"] = format!("2026-03-{:02}T02:30:00Z", night + 1).into();
        twins.push(run);
    }
    let found = report(&twins);
    assert!(
        found["machines"][0]["name"] == "box (device 0)" && found["findings"].as_array().unwrap().len() == 1
    );
    assert_eq!(found["findings"][0]["machine"], "box (device 1)");

    let mut swapped = stepping(1.2);
    swapped[STEP..].iter_mut().for_each(|run| set_device(run, "name", "<b>another".into()));
    assert!(history(&swapped, "").1.contains("20% slower; the device changed that night"));
    assert!(!history(&swapped, "--html").1.contains("<b>"));
}

#[test]
fn bad_input_is_named_and_no_output_replaces_another_kind() {
    let mut undated = stepping(1.0);
    undated[3]["started"] = "last Tuesday".into();
    let (status, _, errors) = history(&undated, "");
    assert!(status == 2 && errors.contains("996/round-1/a.json") && errors.contains("`started`"), "{errors}");

    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "nights/all.json", &json!(stepping(1.2)).to_string());
    write(folder.path(), "mine", "**notes**");
    for flag in ["--json", "--markdown", "--html"] {
        let statuses = [&flag[2..], &flag[2..], "mine", "nights/all.json"]
            .map(|file| history_in(folder.path(), &format!("{flag} {file}")).0);
        assert_eq!(statuses, [0, 0, 2, 2], "{flag}");
    }
}
