//! The kernels give the right answer. These tests hold on any device.

use common::testing::{Executable, awkward_sizes};

const TRANSFORM: Executable = common::program!("blocked-transform");

#[test]
fn checksums_are_the_specified_ones() {
    for (iterations, checksum) in [(64, 0.2882735), (128, 0.2684578), (256, 0.2532133), (512, 0.2479422)] {
        TRANSFORM
            .run(&format!("--iterations {iterations} --block-size 1024 --num-runs 1"))
            .has_checksum(checksum, 5e-7);
    }
}

#[test]
fn every_variant_takes_awkward_blocks() {
    let blocks: Vec<_> = awkward_sizes(&[2, 8, 16, 40, 80, 256]).iter().map(usize::to_string).collect();
    for shape in ["cpu", "gpu"] {
        let choice =
            format!("--variant tuned,serial --kernel-shape {shape} --block-size {}", blocks.join(","));
        TRANSFORM.run(&format!("--size 5003 --iterations 65 --num-runs 1 --set queues=3 {choice}")).passes();
    }
    for (size, block) in [(1, 1), (13, 5), (1009, 256), (257, 257)] {
        TRANSFORM.run(&format!("--size {size} --block-size {block} --iterations 65 --num-runs 2")).passes();
    }
}

#[test]
fn staged_blocks_overlap_only_when_they_outlast_their_launch() {
    for (problem, queues, blocks_per_transfer) in [
        ("--size 2^16 --block-size 2^12 --iterations 65", 1, 16),
        ("--size 2^18 --block-size 2^12 --iterations 65", 1, 32),
        ("--size 400001 --block-size 40000 --iterations 65", 3, 4),
        ("--size 1009 --block-size 100 --iterations 4096", 4, 3),
        ("--size 1009 --block-size 100 --iterations 65 --set queues=3", 3, 4),
    ] {
        let records =
            TRANSFORM.run(&format!("{problem} --num-runs 1 --variant tuned --kernel-shape gpu")).passes();
        assert_eq!(records[0].config["queues"], queues, "{problem}");
        assert_eq!(records[0].config["blocks_per_transfer"], blocks_per_transfer, "{problem}");
    }
}

#[test]
fn the_kernels_for_other_machines_work_here() {
    for knobs in ["width=4,paired_rounds=1", "width=16,paired_rounds=1", "width=16,paired_rounds=0"] {
        let choice = format!("--variant tuned --kernel-shape cpu --set {knobs}");
        TRANSFORM
            .run(&format!("--size 1009 --block-size 500 --iterations 1,64,65 --num-runs 1 {choice}"))
            .passes();
    }
}

#[test]
fn a_large_run_is_sampled_and_says_so() {
    let records =
        TRANSFORM.run("--size 3e6 --block-size 70001 --iterations 64 --num-runs 1 --variant tuned").passes();
    assert!((0.1..1.0).contains(&records[0].check().unwrap().coverage));
}

#[test]
fn the_floors_are_checked_results() {
    let records = TRANSFORM.run("--floors").passes();
    let names: Vec<_> = records.iter().step_by(2).map(|record| &record.name).collect();
    assert_eq!(names, ["launch", "to-device", "from-device", "both-ways"]);
    assert_eq!(records[0].check().unwrap().checksum, Some(4000.0));
}

#[test]
fn long_orbits_stay_within_the_probes_bounds() {
    for choice in ["", "--variant tuned --set paired_rounds=1"] {
        TRANSFORM
            .run(&format!("--size 1009 --block-size 1009 --iterations 3001,65536 --num-runs 1 {choice}"))
            .passes();
    }
}
