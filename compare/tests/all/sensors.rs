//! What the sensors, the reported limits and the placement add to a report.

use crate::support::{Bench, file, result};
use serde_json::{Value, json};

/// Triad from a GPU's memory, at `share` of its 3000 GB/s.
fn triad(share: f64, sensors: Value) -> Value {
    let mut row = result(1 << 28, 24e-9 * f64::from(1 << 28) / (3000.0 * share));
    (row["device"]["type"], row["device"]["platform"]) = ("gpu".into(), "NVIDIA CUDA".into());
    row["role"] = json!({
        "quantity": "bytes", "group": "stream", "figure": "Triad", "level": "memory", "resource": "memory",
        "fills_device": true,
    });
    row["limits"] = json!({
        "clock_mhz": 1980, "power_w": 700, "default_power_w": 700, "memory_gb_per_s": 3000,
        "link": {"generation": 5, "width": 16},
    });
    row["sensors"] = sensors;
    row
}

fn at(clock_mhz: u32, width: u32) -> Value {
    json!({
        "readings": 9, "clock_mhz": {"least": clock_mhz, "median": clock_mhz, "most": clock_mhz},
        "link": {"generation": 5, "width": width},
    })
}

fn machine_of(row: Value) -> Value {
    let bench = Bench::new();
    bench.write("f.json", file("m", vec![row]).to_string());
    bench.json("f.json")["machines"][0].clone()
}

#[test]
fn a_sound_machine_has_its_shares_and_no_finding() {
    let machine = machine_of(triad(0.9, at(1980, 16)));
    assert!((machine["scorecard"][0]["share_of_limit"].as_f64().unwrap() - 0.9).abs() < 1e-6);
    assert_eq!(machine["findings"], json!([]));
    let silent = machine_of(result(1 << 28, 1.0));
    assert!(silent["scorecard"][0]["share_of_limit"].is_null() && silent["findings"] == json!([]));
}

#[test]
fn each_fault_is_put_in_words() {
    let mut sensors = at(1410, 8);
    (sensors["throttling"], sensors["ecc"]) = (json!(["heat"]), json!({"uncorrected": 2}));
    let mut row = triad(0.5, sensors);
    row["limits"]["power_w"] = 500.into();
    let findings = machine_of(row)["findings"].to_string();
    for words in [
        "the link runs at \u{d7}8 of \u{d7}16",
        "500 W, of a default 700 W",
        "2 uncorrectable ECC errors",
        "throttled for heat, down to 1410 of 1980 MHz",
        "only 50% of its",
    ] {
        assert!(findings.contains(words), "no `{words}` in {findings}");
    }
}

#[test]
fn a_clock_or_power_limit_is_named_only_beside_a_change_that_it_may_explain() {
    let notes = |share: f64, clock_mhz: u32, limit_w: u32| {
        let (bench, mut row) = (Bench::new(), triad(share, at(clock_mhz, 16)));
        row["limits"]["power_w"] = limit_w.into();
        bench.write("a.json", file("a", vec![triad(0.9, at(1980, 16))]).to_string());
        bench.write("b.json", file("b", vec![row]).to_string());
        bench.column("a.json b.json", "notes")[0].to_string()
    };
    let slower = notes(0.5, 1410, 400);
    assert!(
        slower.contains("clock 1410 against 1980 MHz") && slower.contains("400 against 700 W"),
        "{slower}"
    );
    assert!(!notes(0.5, 2100, 700).contains("against"));
}

#[test]
fn a_difference_in_pinning_or_placement_is_named() {
    let bench = Bench::new();
    for (name, is_pinned, policy) in [("a", true, "local"), ("b", false, "interleaved")] {
        let mut row = result(1 << 20, 1e-3);
        row["config"] = json!({"pinned_threads": is_pinned, "numa_policy": policy});
        row["device"]["driver"] = name.into();
        bench.write(&format!("{name}.json"), file(name, vec![row]).to_string());
    }
    let text = bench.run("a.json b.json").stdout;
    assert!(text.contains("pinned_threads") && text.contains("interleaved"), "{text}");
}

#[test]
fn a_latency_is_a_time_on_the_scorecard_and_a_curve_in_the_report() {
    let load = |(bytes, nanoseconds, level): (u64, f64, &str)| {
        let mut row = result(1, 1e-9 * nanoseconds);
        (row["name"], row["params"]) = ("latency".into(), json!({"bytes": bytes}));
        (row["work"], row["rate"]) =
            (json!({"bytes": 4, "flops": 0}), json!({"value": nanoseconds, "unit": "ns"}));
        row["role"] = json!({"quantity": "latency", "group": "latency", "level": level, "figure": level});
        row
    };
    let bench = Bench::new();
    for (name, memory_ns) in [("a", 80.0), ("b", 160.0)] {
        let rows = [(4096, 1.5, "L1"), (1 << 18, 5.0, "L2"), (1 << 28, memory_ns, "memory")].map(load);
        bench.write(&format!("{name}.json"), file(name, rows.into()).to_string());
    }
    assert!(bench.run("a.json").stdout.contains("80.0 ns"));
    assert!(bench.run("a.json --html").stdout.contains("Latency"));
    let (rates, verdicts) = (bench.column("a.json b.json", "rate"), bench.column("a.json b.json", "verdict"));
    assert!((rates[2].as_f64().unwrap() - 160.0).abs() < 1e-6 && verdicts[2] == "slower", "{rates:?}");
}

#[test]
fn a_csv_that_is_not_ascii_tells_excel_so() {
    let bench = Bench::new();
    for label in ["plain", "caf\u{e9}"] {
        bench.write("f.json", file(label, vec![result(1, 1.0)]).to_string());
        assert_eq!(bench.run("f.json --csv rows.csv").code, 0);
        let text = std::fs::read_to_string(bench.path("rows.csv")).unwrap();
        assert_eq!(text.starts_with('\u{feff}'), !label.is_ascii());
    }
}
