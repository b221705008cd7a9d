//! Matching and verdicts.

use crate::support::{Bench, file, normal, result};
use rand::{SeedableRng, rngs::SmallRng};

#[test]
fn steady_rounds_get_firm_verdicts() {
    let bench = Bench::new();
    bench.steady("a", &[1.0; 4]);
    bench.steady("b", &[0.5, 1.25, 1.01, 1.05]);
    assert_eq!(bench.column("a b", "verdict"), ["faster", "slower", "same", "inconclusive"]);
    assert_eq!(bench.column("a b --least-effect 40", "verdict"), ["faster", "same", "same", "same"]);
    let overall = bench.json("a b")["geometric_means"][1]["ratio"].as_f64().unwrap();
    assert!((overall - (0.5f64 * 1.25 * 1.01 * 1.05).powf(0.25)).abs() < 1e-9);
}

#[test]
fn rounds_that_disagree_outweigh_samples_that_agree() {
    let bench = Bench::new();
    bench.sweep("a", &[vec![0.8], vec![1.0], vec![1.25]]);
    bench.sweep("b", &[vec![1.0], vec![1.25], vec![1.5]]);
    assert_eq!(bench.column("a b", "verdict"), ["inconclusive"]);
}

#[test]
fn one_round_is_less_sure_and_copies_do_not_add_rounds() {
    let bench = Bench::new();
    bench.sweep("a", &vec![vec![1.0, 1.0]; 3]);
    bench.sweep("b", &vec![vec![1.12, 1.25]; 3]);
    assert_eq!(bench.column("a b", "verdict"), ["inconclusive", "slower"]);
    assert!(bench.run("a b").stdout.contains("less sure"));

    // One steady round proves little on a machine whose other cases scatter.
    let mut unsteady = result(1, 1.0);
    unsteady["samples_s"] = vec![0.7, 0.8, 1.0, 1.2, 1.3].into();
    bench.write("c", file("c", vec![unsteady, result(2, 1.25)]).to_string());
    assert_eq!(bench.column("a c", "verdict"), ["inconclusive", "inconclusive"]);
}

#[test]
fn false_alarms_are_rare_at_any_noise_and_a_quarter_slower_is_found() {
    let (bench, mut random) = (Bench::new(), SmallRng::seed_from_u64(1));
    let mut share = |rounds: usize, deviation: f64, slowdown: f64, verdicts: &[&str]| {
        let mut noise = || (deviation * normal(&mut random)).exp();
        let [a, b] = ["a", "b"].map(|side| format!("{side}{rounds}"));
        for (folder, factor) in [(&a, 1.0), (&b, slowdown)] {
            bench.sweep(
                folder,
                &(0..rounds).map(|_| (0..2000).map(|_| factor * noise()).collect()).collect::<Vec<_>>(),
            );
        }
        let found = bench.column(&format!("{a} {b}"), "verdict");
        found.iter().filter(|verdict| verdicts.contains(&verdict.as_str().unwrap())).count() as f64 / 2000.0
    };
    for (rounds, deviation) in [(1, 0.04), (2, 0.1), (2, 0.2), (3, 0.02), (3, 0.1), (3, 0.2), (5, 0.1)] {
        let alarms = share(rounds, deviation, 1.0, &["faster", "slower"]);
        assert!(alarms <= 0.01, "{alarms} with {rounds} rounds that differ by {deviation}");
    }
    assert!(share(3, 0.02, 1.25, &["slower"]) > 0.99 && share(1, 0.01, 1.25, &["slower"]) > 0.99);
}

#[test]
fn rows_match_on_identity_and_only_passes_count() {
    let bench = Bench::new();
    let mut other = vec![result(4, 9.0), result(3, 9.0), result(2, 9.0), result(1, 2.0)];
    (other[1]["status"], other[2]["status"], other[3]["emulated"]) =
        ("unverified".into(), "fail".into(), true.into());
    other.iter_mut().for_each(|row| row["device"]["driver"] = "2.0".into());
    bench.sweep("a", &[vec![1.0; 3]]);
    bench.write("b.json", file("b", other).to_string());
    let notes = ["emulated against native", "fail here", "unverified here", "unmatched: not in the base"];
    assert_eq!(bench.column("a b.json", "notes"), notes);
    let overall = &bench.json("a b.json")["geometric_means"][1];
    assert_eq!((overall["rows"].as_u64(), overall["ratio"].as_f64()), (Some(1), Some(2.0)));
    let text = bench.run("a b.json").stdout;
    assert!(text.find("driver differs").unwrap() < text.find("triad").unwrap());
}

#[test]
fn a_mean_is_no_surer_than_the_rounds_that_its_rows_share_and_leaves_the_host_out() {
    let bench = Bench::new();
    bench.steady("a", &[1.0; 50]);
    bench.sweep("b", &[vec![1.0; 50], vec![1.1; 50], vec![1.2; 50]]);
    let overall = &bench.json("a b")["geometric_means"][1];
    let [low, row_low] = [&overall["low"], &bench.column("a b", "low")[0]].map(|low| low.as_f64().unwrap());
    assert!(low < 1.0 && (low - row_low).abs() < 1e-6);

    for (name, seconds) in [("c", 1.0), ("d", 9.0)] {
        let mut on_host = result(1, seconds);
        on_host["variant"] = "by hand".into();
        on_host["role"] = serde_json::json!({"group": "host", "quantity": "bytes"});
        bench.write(name, file(name, vec![on_host, result(1, 1.0)]).to_string());
    }
    assert_eq!(bench.json("c d")["geometric_means"][1]["ratio"], 1.0);
}

#[test]
fn pairs_decide_where_the_machine_drifts() {
    let bench = Bench::new();
    for (side, factor) in [("a", 1.0), ("b", 1.1)] {
        bench.sweep(side, &[1.0, 1.3, 0.8, 1.2, 0.9].map(|drift| vec![drift * factor]));
    }
    assert_eq!(bench.column("a b", "verdict"), ["inconclusive"]);
    for (side, round) in ["a", "b"].into_iter().flat_map(|side| (0..5).map(move |round| (side, round))) {
        let pairing = serde_json::json!({"id": round.to_string(), "by_turns": true, "elapsed_s": 1});
        bench.edit(&format!("{side}/{round}.json"), |file| file["results"][0]["pairing"] = pairing);
    }
    assert!(bench.column("a b", "verdict") == ["slower"] && bench.column("a b", "pairs") == [5]);
}

#[test]
fn the_paired_interval_holds_however_often_it_is_looked_at() {
    let mut random = SmallRng::seed_from_u64(2);
    let ever_misses = |_: &usize| {
        let mut pairs = compare::Pairs::default();
        let misses = (1..=compare::MOST_PAIRS).filter(|&count| {
            pairs.push(&[1.0], &[(0.1 * normal(&mut random)).exp()], true);
            count >= 3 && pairs.ratio().is_some_and(|ratio| ratio.low > 1.0 || ratio.high < 1.0)
        });
        misses.count() > 0
    };
    // 2% of the tries, and twice the count's own deviation.
    assert!((20..=98).contains(&(0..4000).filter(ever_misses).count()));
}
