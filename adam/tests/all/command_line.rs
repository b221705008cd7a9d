//! The command line, the printed lines and faults.

use common::testing::Executable;
use common::testing::conventions::Subject;

const ADAM: Executable = common::program!("adam");

common::conventions!(Subject {
    program: ADAM,
    small: "100 9 2",
    sized: "{} 1 1",
    too_large: ["2^62", "2^28"],
    tuned_kernel: "tuned.cl",
});

#[test]
fn the_originals_lines_come_once_and_then_the_table() {
    let outcome = ADAM.run("1000 10 1");
    let lines: Vec<_> = outcome.stdout.lines().collect();
    let average =
        lines[0].strip_prefix("Average kernel execution time ").unwrap().strip_suffix(" (ms)").unwrap();
    assert_eq!(average, format!("{:.6}", 1e3 * outcome.passes()[0].samples_s[0]));
    assert_eq!(lines[1..4], ["PASS", "Checksum: 0.502844 0.502844", ""]);
    assert!(lines.len() == 9 && lines[6].contains("baseline") && lines[7].contains("tuned"), "{outcome}");
}

#[test]
fn senseless_constants_and_counts_are_refused() {
    for flag in
        ["--beta1 1", "--beta2 1.5", "--grad-scale 0", "--epsilon NaN", "--step-size inf", "--decay -1"]
    {
        ADAM.run(&format!("1 1 1 {flag}")).is_refused(2, "use a number from");
    }
    ADAM.run("1 1 1 --decay 2000").is_refused(2, "lower one");
    ADAM.run("1 2^40 1").is_refused(2, "from 1 to 1048576");
    ADAM.run("1 1 1e9").is_refused(2, "from 1 to");
    ADAM.run("1 1").is_refused(2, "REPEAT");
}

#[test]
fn memory_does_not_grow_with_launches() {
    // The first run may include the compiler's memory.
    let runs = ["10", "10", "2e5"].map(|repeat| ADAM.run(&format!("1 1 {repeat} --variant tuned")));
    assert!(runs[2].passes()[0].samples_s.len() <= 10_000);
    assert!(
        runs[2].peak_kib < runs[1].peak_kib + 20_000,
        "{} KiB, then {}",
        runs[1].peak_kib,
        runs[2].peak_kib
    );
}

#[test]
fn other_constants_make_another_row() {
    let params = |flags: &str| ADAM.run(&format!("9 9 1 --variant tuned {flags}")).passes().remove(0).params;
    assert!(params("--beta1 0.9") == params("") && params("").len() == 3);
    assert_eq!(params("--beta1 0.8")["beta1"], 0.8);
}
