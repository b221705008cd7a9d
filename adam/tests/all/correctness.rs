//! The kernels give the right answer. These tests hold on any device.

use common::results::outcome::Status;
use common::testing::{Executable, awkward_sizes};
use rand::{Rng, SeedableRng, rngs::SmallRng};

const ADAM: Executable = common::program!("adam");

#[test]
fn checksums_are_the_originals() {
    for (arguments, checksum) in [
        ("1 1 1", 0.248983),
        ("1000 10 1", 0.502844),
        ("4099 7 3", 0.495290),
        ("10000 200 10", 0.181588),
        ("10000 200 100 --variant tuned", -0.579877),
    ] {
        ADAM.run(arguments).has_checksum(checksum, 2e-6);
    }
}

#[test]
fn every_variant_takes_awkward_sizes() {
    for size in awkward_sizes(&[4, 8, 16, 32, 64, 256]) {
        ADAM.run(&format!("{size} 9 2")).passes();
    }
    for size in awkward_sizes(&[4, 128, 512]) {
        ADAM.run(&format!("{size} 9 2 --variant tuned --kernel-shape gpu --set width=4")).passes();
    }
}

#[test]
fn both_modes_hold_under_other_constants() {
    let constants = [
        "",
        "--epsilon 0 --decay 0",
        "--epsilon 0.01 --step-size 0.1 --grad-scale 1",
        "--beta1 0 --beta2 0 --grad-scale 1e9",
        "--beta1 0.9999 --beta2 0.9999 --grad-scale 1e-6",
        "--beta1 0.5 --beta2 0.9 --step-size 1 --decay 0",
    ];
    for (mode, constants) in [0, 1].into_iter().flat_map(|mode| constants.map(|constants| (mode, constants)))
    {
        ADAM.run(&format!("1009 50 3 --mode {mode} {constants}")).passes();
        ADAM.run(&format!("1009 50 3 --mode {mode} {constants} --variant tuned --kernel-shape gpu")).passes();
    }
}

#[test]
fn the_kernels_for_other_machines_work_here() {
    for choice in [
        "--portable",
        "--portable --mode 1",
        "--set width=4",
        "--set width=16",
        "--portable --kernel-shape gpu",
    ] {
        ADAM.run(&format!("1009 20 3 --variant tuned {choice}")).passes();
    }
}

#[test]
fn a_large_run_is_sampled_and_says_so() {
    let records = ADAM.run("1100009 250 2 --variant tuned").passes();
    assert!((0.5..1.0).contains(&records[0].check().unwrap().coverage));
    ADAM.run("4194319 1 2 --variant tuned").passes();
}

#[test]
fn what_f32_cannot_follow_is_unverified_and_not_wrong() {
    for arguments in ["64 200 1000 --step-size 1e-8", "64 2^20 1 --decay 0 --variant tuned"] {
        for record in ADAM.run(arguments).records() {
            let is_excused = record.status() == Status::Unverified
                && record.outcome.reason().unwrap().contains("f32 cannot follow");
            assert!(is_excused || record.status() == Status::Pass, "{arguments}");
        }
    }
}

#[test]
fn no_accepted_constants_fail_a_right_kernel() {
    let mut random = SmallRng::seed_from_u64(12);
    let (mut passed, tries) = (0, 60);
    for _ in 0..tries {
        // Each constant is at one of its limits a third of the time.
        let mut draw = |least: f64, most: f64| {
            (least * (most / least).powf(random.random_range(-0.25..1.25))).clamp(least, most)
        };
        let (step_size, [beta1, beta2]) = (draw(1e-9, 1.0), [(); 2].map(|()| 1.0 - draw(1e-4, 1.0)));
        let (decay, epsilon) = (draw(1e-12, 0.99 / step_size) - 1e-12, draw(1e-30, 1.0) - 1e-30);
        let (scale, steps, repeat) = (draw(1e-6, 1e9), draw(1.0, 3000.0) as u32, draw(1.0, 10.0) as u32);
        let kernels = ["baseline", "tuned --kernel-shape cpu", "tuned --kernel-shape gpu"];
        let (mode, kernel) = (random.random_range(0..2), kernels[random.random_range(0..3)]);
        let outcome = ADAM.run(&format!(
            "200 {steps} {repeat} --step-size {step_size} --decay {decay} --beta1 {beta1} --beta2 {beta2} \
             --epsilon {epsilon} --grad-scale {scale} --mode {mode} --variant {kernel}"
        ));
        passed += usize::from(outcome.records().iter().all(|record| record.status() == Status::Pass));
    }
    assert!(10 * passed >= 9 * tries, "only {passed} of {tries} could be verified");
}

#[test]
fn two_numa_nodes_share_the_work() {
    for size in [1, 4099, 600_001] {
        let run = ADAM.with(&format!("{size} 1 7 --variant tuned --device cpu")).on_two_nodes();
        assert_eq!(run.run().passes()[0].config["numa_policy"], "local");
    }
}
