//! Nodes of one model, and which of them are bad.

use crate::support::{Bench, file, normal, result};
use rand::{SeedableRng, rngs::SmallRng};
use serde_json::{Value, json};

/// A node's file, with one figure for each time.
fn node(label: &str, times: &[f64]) -> Value {
    let row = |(figure, &seconds): (usize, &f64)| {
        let mut row = result(1 << 28, seconds);
        row["name"] = format!("kernel{figure}").into();
        row["role"] = json!({"figure": format!("Figure {figure}"), "quantity": "bytes"});
        row
    };
    file(label, times.iter().enumerate().map(row).collect())
}

fn rack(bench: &Bench, nodes: impl IntoIterator<Item = Value>) {
    bench.write("rack", nodes.into_iter().collect::<Value>().to_string());
}

fn named(report: &Value) -> Vec<&str> {
    report["outliers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|outlier| outlier["machine"].as_str().unwrap())
        .collect()
}

/// `slowness` takes a node and a figure.
fn bad_nodes(
    random: &mut SmallRng,
    nodes: usize,
    noise: f64,
    slowness: impl Fn(usize, usize) -> f64,
) -> Vec<usize> {
    let bench = Bench::new();
    let mut times = |own| {
        (0..16).map(|figure| slowness(own, figure) * (noise * normal(random)).exp()).collect::<Vec<_>>()
    };
    rack(&bench, (0..nodes).map(|own| node(&format!("n{own}"), &times(own))));
    let output = bench.run("rack --markdown --fail-outliers");
    let is_named = |own: &usize| output.stdout.contains(&format!("\nn{own} is slow"));
    let bad: Vec<_> = (0..nodes).filter(is_named).collect();
    assert_eq!(output.code, i32::from(!bad.is_empty()), "{}", output.stderr);
    bad
}

#[test]
fn a_tenth_in_one_figure_is_named_and_no_sound_node_is() {
    let (mut random, mut with_others) = (SmallRng::seed_from_u64(1), 0);
    for fleet in 0..20 {
        let planted = [fleet, 20 + 2 * fleet];
        let slowness = |own, figure| if planted.contains(&own) && figure == own % 16 { 1.1 } else { 1.0 };
        let bad = bad_nodes(&mut random, 64, 0.01, slowness);
        assert!(planted.iter().all(|own| bad.contains(own)), "{bad:?}");
        with_others += usize::from(bad.len() > 2);
    }
    assert!(with_others <= 1);
}

#[test]
fn small_and_noisy_fleets_are_sound_too() {
    let mut random = SmallRng::seed_from_u64(2);
    for (nodes, noise) in [(3, 0.01), (8, 0.01), (8, 0.04), (24, 0.04)] {
        let alarms = (0..20).filter(|_| !bad_nodes(&mut random, nodes, noise, |_, _| 1.0).is_empty()).count();
        assert!(alarms <= 1, "{alarms} alarms among {nodes} nodes with a noise of {noise}");
    }
}

#[test]
fn the_slow_are_the_bad_even_where_they_are_the_most() {
    let mut random = SmallRng::seed_from_u64(3);
    let faults: [fn(usize, usize) -> f64; 3] = [
        |_, _| 1.12,
        |_, figure| if figure == 3 { 1.15 } else { 1.0 },
        |own, figure| if figure == 3 { 1.2 + 0.1 * own as f64 } else { 1.0 },
    ];
    for fault in faults {
        for (slow, nodes) in [(5, 8), (4, 8), (1, 5), (40, 64)] {
            let slowness = |own, figure| if own < slow { fault(own % 5, figure) } else { 1.0 };
            assert_eq!(bad_nodes(&mut random, nodes, 0.01, slowness), (0..slow).collect::<Vec<_>>());
        }
    }
}

#[test]
fn one_lucky_node_condemns_no_other() {
    assert_eq!(
        bad_nodes(&mut SmallRng::seed_from_u64(4), 8, 0.01, |own, _| if own == 2 { 0.7 } else { 1.0 }),
        [0; 0]
    );
}

#[test]
fn each_bad_node_is_told_once_whatever_the_order() {
    let sound = |label: &str, offset: f64| node(label, &[1.0 + offset, 2.0, 3.0]);
    let (mut dead, mut wrong) = (file("dead", vec![]), sound("wrong", 0.0));
    let (mut halved, mut short) = (node("halved", &[2.0, 4.0, 3.0]), sound("short", 0.0));
    (dead["aborted"], dead["complete"], dead["command"]) =
        ("crashed".into(), false.into(), json!(["babelstream"]));
    wrong["results"][1]["status"] = "fail".into();
    (0..3).for_each(|row| halved["results"][row]["device"]["compute_units"] = 1.into());
    short["results"].as_array_mut().unwrap().pop();
    let mut nodes = vec![dead, halved, short, wrong, sound("a", 0.004), sound("b", 0.0), sound("c", -0.002)];
    for _ in 0..nodes.len() {
        nodes.rotate_left(1);
        let bench = Bench::new();
        rack(&bench, nodes.clone());
        let report = bench.json("rack");
        assert!(
            named(&report) == ["wrong", "dead", "halved", "short"] && report["base"] == "b",
            "{}",
            report["outliers"]
        );
        let halved = &report["outliers"][2];
        assert!(
            (halved["ratio"].as_f64().unwrap() - 2.0).abs() < 0.01
                && halved["like_machines"] == 7
                && halved["benchmark"] == "babelstream"
        );
        assert_eq!(halved["differences"], json!(["thread count differs: 1 thread, against 2 threads"]));
        let text = bench.run("rack").stdout;
        assert!(
            text.starts_with("4 of 7 nodes of chip are bad: wrong, dead, halved and short.")
                && text.matches("\ndead ").count() == 1,
            "{text}"
        );
    }
}

#[test]
fn nodes_may_be_arguments_and_the_first_may_be_dead() {
    let (bench, mut dead) = (Bench::new(), file("n0", vec![]));
    (dead["aborted"], dead["complete"]) = ("crashed".into(), false.into());
    bench.write("n0", dead.to_string());
    (1..4).for_each(|own| bench.write(&format!("n{own}"), node(&format!("n{own}"), &[1.0]).to_string()));
    assert_eq!(named(&bench.json("n0 n1 n2 n3")), ["n0"]);
    assert_eq!(
        ["n0 n1 n2 n3", "n1 n2 n3", "n1 n2"].map(|nodes| bench.run(&format!("{nodes} --fail-outliers")).code),
        [1, 0, 2]
    );
}

#[test]
fn a_sweep_of_threads_is_no_fleet_and_a_lone_model_is_not_passed() {
    let bench = Bench::new();
    for threads in [1, 2, 4] {
        let mut run = node("box", &[1.0 / f64::from(threads)]);
        run["results"][0]["device"]["compute_units"] = threads.into();
        bench.write(&format!("box-threads/{threads}/sweep.txt"), "label: box");
        bench.write(&format!("box-threads/{threads}/round-1/a.json"), run.to_string());
    }
    assert_eq!(named(&bench.json("box-threads")), [""; 0]);

    let mut odd = node("odd", &[9.0]);
    odd["results"][0]["device"]["name"] = "another chip".into();
    rack(&bench, ["a", "b", "c"].map(|label| node(label, &[1.0])).into_iter().chain([odd]));
    let output = bench.run("rack --fail-outliers");
    assert!(output.code == 4 && output.stdout.contains("odd (another chip)"), "{}", output.stdout);
}

#[test]
fn three_nodes_of_one_round_show_only_a_large_fault() {
    let mut random = SmallRng::seed_from_u64(5);
    let mut named = |slowness| {
        bad_nodes(&mut random, 3, 0.01, |own, figure| if own + figure == 0 { slowness } else { 1.0 })
    };
    assert_eq!([named(1.08), named(1.25)], [vec![], vec![0]]);
}

#[test]
fn what_fails_everywhere_is_told_and_blames_no_node() {
    let bench = Bench::new();
    let broken = |own| {
        let mut run = node(&format!("n{own}"), &[1.0, 1.0]);
        run["results"][1]["status"] = "error".into();
        run
    };
    rack(&bench, (0..8).map(broken));
    let output = bench.run("rack --fail-outliers");
    assert!(output.code == 0 && output.stdout.contains("No node passed kernel1"), "{}", output.stdout);
}

#[test]
fn setups_of_one_device_are_compared_and_not_judged_as_nodes() {
    let bench = Bench::new();
    let with_driver = |(version, seconds): (&str, f64)| {
        let mut run = node("box", &[seconds]);
        run["results"][0]["device"]["driver"] = version.into();
        run
    };
    rack(&bench, [("1", 2.0), ("2", 1.0), ("3", 1.0)].map(with_driver));
    let report = bench.json("rack");
    assert!(named(&report).is_empty() && report["base"] == "platform 1");
}

#[test]
fn a_crash_is_told_where_like_sides_are_not_reported_as_a_fleet() {
    let (bench, mut dead) = (Bench::new(), file("box", vec![]));
    (dead["aborted"], dead["complete"], dead["command"]) =
        ("crashed".into(), false.into(), json!(["babelstream"]));
    for side in ["before", "after", "later"] {
        bench.write(&format!("{side}/a.json"), node("box", &[1.0]).to_string());
    }
    bench.write("later/dead.json", dead.to_string());
    let text = bench.run("before after later").stdout;
    assert!(text.contains("later: babelstream crashed") && !text.contains("nodes"), "{text}");
}

/// Five hosts with four devices each.
fn hosts() -> Vec<Value> {
    let device = |number: usize| {
        let mut run = node(&format!("n{}", number / 4), &[1.0 + 0.001 * (number % 3) as f64]);
        run["results"][0]["device"]["index"] = (number % 4).into();
        run
    };
    (0..20).map(device).collect()
}

#[test]
fn a_host_that_lacks_a_device_fails_unless_that_is_allowed() {
    let (bench, mut runs) = (Bench::new(), hosts());
    rack(&bench, runs.clone());
    assert_eq!(bench.run("rack --fail-outliers").code, 0);
    runs.remove(13);
    rack(&bench, runs);
    let output = bench.run("rack --fail-outliers");
    assert!(output.code == 1 && output.stderr.contains("n3: it has 3 of chip"), "{}", output.stderr);
    assert_eq!(named(&bench.json("rack")), ["n3"]);
    assert_eq!(bench.run("rack --fail-outliers --allow-missing").code, 0);
}

#[test]
fn new_uncorrectable_errors_fail_a_node_and_old_ones_do_not() {
    for (new, status) in [(2, 1), (0, 0)] {
        let (bench, mut runs) = (Bench::new(), hosts());
        runs[6]["results"][0]["sensors"] = json!({"ecc": {"uncorrected": 2, "new_uncorrected": new}});
        rack(&bench, runs);
        let output = bench.run("rack --fail-outliers --allow-missing");
        assert!(output.code == status && output.stderr.contains("n1") == (new > 0), "{}", output.stderr);
    }
}
