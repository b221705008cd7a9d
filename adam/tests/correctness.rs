//! The kernels give the right answer. These tests hold on any device.

use common::testing::{Program, awkward_sizes};

const ADAM: Program = common::program!("adam");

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
    assert!((0.5..1.0).contains(&records[0].check.unwrap().coverage));
    ADAM.run("4194319 1 2 --variant tuned").passes();
}
