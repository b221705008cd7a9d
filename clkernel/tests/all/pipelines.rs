//! Stages that share buffers, repeat and swap.

use crate::examples::{beside, fails_with, named, written};
use std::fs;

const COUNTING: &str = "kernel void add(global int *to, global const int *from, const int amount) {
    to[get_global_id(0)] = 2 * from[get_global_id(0)] + amount;
}";

/// Doubles 1 and adds the index, so many times. The reference only writes the answer.
fn counted(repeats: usize, answer: usize) -> common::testing::Output {
    let manifest = format!(
        r#"buffers = [
            {{ name = "from", type = "int", access = "both", length = 64, value = 1 }},
            {{ name = "to", type = "int", access = "scratch", length = 64 }},
        ]
        stages = [{{ kernel = "add", global = 64, repeat = {repeats}, index = "amount", swap = ["from", "to"] }}]
        reference = {{ file = "plain.cl", stages = [{{ kernel = "set", global = 64 }}] }}"#
    );
    written(
        &manifest,
        COUNTING,
        &format!("kernel void set(global int *from) {{ from[get_global_id(0)] = {answer}; }}"),
    )
}

#[test]
fn a_name_follows_its_swaps_whether_they_are_odd_or_even() {
    for (repeats, answer) in [(1, 2), (2, 5), (3, 12), (4, 27)] {
        counted(repeats, answer).has_checksum(answer as f64, 0.0);
    }
    fails_with(&counted(3, 5), "from[0] is 12, not 5");
}

#[test]
fn a_condition_as_the_repeat_leaves_an_empty_launch_out() {
    let run = |keys: &str| {
        let manifest = format!(
            r#"buffers = [{{ name = "to", type = "int", access = "both", length = 3, value = 1 }}]
            stages = [{{ repeat = 4, index = "amount", stages = [
                {{ kernel = "add", global = "amount", arguments = ["to", "to", "amount"] {keys} }},
            ] }}]
            reference.file = "plain.cl""#
        );
        written(&manifest, COUNTING, COUNTING)
    };
    run("").is_refused(2, "give the stage repeat = \"amount > 0\"");
    run(", repeat = \"amount > 0\"").has_checksum((19.0 + 11.0 + 5.0) / 3.0, 1e-9);
}

#[test]
fn faults_in_any_stage_are_caught() {
    for (example, words) in [
        (named("cg").edit("r[row] + beta * p[row]", "r[row]"), "x["),
        (named("cg").edit("entry < row_starts[row + 1]", "entry < row_starts[row + 1] - (row == 77)"), "x["),
        (named("cg").declare("repeat = \"iterations\"", "repeat = \"iterations - 1\""), "x["),
        (named("cg").declare(", swap = [\"rr\", \"next_rr\"]", ""), "x["),
        (named("cg").edit("q[row] = sum;", "q[row] = q[n] = sum;"), "past the end of q"),
        (named("sort").edit("high < n", "high < n - 1"), "keys["),
        (named("sort").edit("if (high < n)", "if (high < n && (distance != 8 || pair != 3))"), "keys["),
        (named("sort").edit("max(first, second)", "second"), "keys["),
    ] {
        fails_with(&example.run(), words);
    }
}

#[test]
fn each_stage_has_its_share_of_the_time() {
    let outcome = named("cg").run();
    let row = |name: &str| {
        outcome
            .stdout
            .lines()
            .find(|line| line.starts_with(name))
            .unwrap()
            .split_whitespace()
            .collect::<Vec<_>>()
    };
    let rows = ["start", "multiply", "advance", "turn"].map(row);
    assert_eq!(rows.each_ref().map(|row| row[1]), ["1", "5", "5", "5"], "{outcome}");
    let whole: f64 = rows.iter().map(|row| row[4].trim_end_matches('%').parse::<f64>().unwrap()).sum();
    assert!((whole - 100.0).abs() <= 2.0 && outcome.passes().len() == 1, "{outcome}");
}

#[test]
fn stages_may_have_files_of_their_own_which_edits_replace() {
    let manifest = r#"buffers = [
            { name = "y", type = "int", access = "out", length = 64 },
            { name = "x", type = "int", access = "in", length = 64 },
            { name = "middle", type = "int", access = "scratch", length = 64 },
        ]
        stages = [
            { kernel = "add", global = 64, arguments = ["middle", "x", 1] },
            { kernel = "add", file = "other.cl", global = 60, offset = 4, arguments = ["y", "middle", 2] },
            { kernel = "add", file = "other.cl", global = 4, arguments = ["y", "middle", 2] },
        ]
        reference = { file = "plain.cl", stages = [{ kernel = "k", global = 64 }] }"#;
    let plain = "kernel void k(global int *y, global const int *x) { y[get_global_id(0)] = 4 * x[get_global_id(0)] + 4; }";
    let run = |flags: &str| {
        let run = beside(
            &[("k.toml", manifest), ("k.cl", COUNTING), ("other.cl", COUNTING), ("plain.cl", plain)],
            &format!("k.toml --repeat 2 {flags}"),
        );
        fs::create_dir(run.path("edited")).unwrap();
        fs::write(run.path("edited/other.cl"), COUNTING.replace("+ amount", "- amount")).unwrap();
        run.run()
    };
    run("").passes();
    fails_with(&run("--kernel-dir edited"), "y[0] is");
}

#[test]
fn tuning_covers_a_pipeline_and_passes_over_a_wrong_candidate() {
    let outcome = named("sort").edit("high < n", "high < n - (GROUP == 32)").with("--tune").run();
    assert!(
        outcome.stdout.contains("of which 1 failed") && outcome.passes()[0].config["GROUP"] != 32,
        "{outcome}"
    );
}

#[test]
fn each_mistake_in_a_stage_is_refused_with_its_line() {
    for (from, to, line, words) in [
        ("[\"keys\", \"n\",", "[\"key\", \"n\",", 18, "nothing in buffers is called key"),
        ("[\"keys\", \"n\",", "[\"keys\",", 13, "takes 4 arguments"),
        ("\"2^(level - step)\"", "\"2^(level - stop)\"", 18, "stop"),
        ("index = \"step\"", "index = \"n\"", 12, "is taken"),
        ("repeat = \"levels\"\n", "repeat = \"2^40\"\n", 12, "repeat fewer"),
        ("swap = [\"keys\", \"spare\"]", "swap = [\"keys\"]", 30, "two buffers"),
        ("\"scratch\", length = \"n\"", "\"scratch\", length = 7", 30, "the same type and length"),
        ("\"scratch\", length", "\"in\", length", 30, "cannot be swapped"),
        ("buffers = [", "arguments = [", 3, "called buffers"),
    ] {
        let outcome = named("sort").declare(from, to).run();
        outcome.is_refused(2, words);
        outcome.is_refused(2, &format!("sort.toml, line {line}:"));
    }
}
