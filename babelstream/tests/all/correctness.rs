//! The kernels give the right answer. These tests hold on any device.

use common::testing::{Executable, awkward_sizes};

const STREAM: Executable = common::program!("babelstream");

#[test]
fn every_variant_takes_awkward_sizes() {
    // Each size costs the baseline six compilations on PoCL, and it has no tiles.
    for arguments in ["-s 1", "-s 4099", "-s 4099 --float"] {
        assert_eq!(STREAM.run(&format!("{arguments} -n 3 -o All")).passes().len(), 12);
    }
    for (choice, edges) in [
        ("", [4, 8000, 8192]),
        ("--float", [8, 16_000, 16_384]),
        ("--kernel-shape gpu", [2, 512, 2048]),
        ("--kernel-shape gpu --float", [4, 1024, 4096]),
    ] {
        for size in awkward_sizes(&edges) {
            STREAM.run(&format!("-s {size} -n 2 -o All --variant tuned {choice}")).passes();
        }
    }
}

#[test]
fn the_kernels_for_large_arrays_work_with_and_without_built_ins() {
    for (portable, abreast) in [("", 0), ("--portable", 1)] {
        for size in [63_999, 64_000, 200_003] {
            let runs = format!("streams=4,span=2000,nstream_abreast={abreast},streaming_stores=1");
            let choice = format!("--kernel-shape cpu --set {runs},dot_chain=64,dot_batches=1");
            STREAM.run(&format!("-s {size} -n 2 -o All --variant tuned {choice} {portable}")).passes();
        }
    }
}

#[test]
fn values_follow_the_recurrence() {
    let records = STREAM.run("-s 4099 -n 5").passes();
    let triad = records.iter().filter(|record| record.name == "triad");
    let checksums: Vec<_> = triad.map(|record| record.check.unwrap().checksum.unwrap()).collect();
    assert!(checksums.len() == 2 && checksums.iter().all(|a| (a - 0.1 * 0.96f64.powi(5)).abs() < 1e-15));
}

#[test]
fn long_runs_neither_overflow_nor_go_subnormal() {
    for choice in
        ["--float", "--float -o All", "-o All", "--float -o All --order Isolated", "--float -o Nstream"]
    {
        for record in STREAM.run(&format!("-s 4099 -n 1500 {choice}")).passes() {
            let checksum = record.check.unwrap().checksum.unwrap();
            assert!(
                (1e-10..1e100).contains(&checksum) && record.samples_s.len() == 1499,
                "{choice}: {checksum}"
            );
        }
    }
}

#[test]
fn a_large_tuned_f32_dot_is_held_to_1e_5() {
    for shape in ["cpu", "gpu"] {
        let records = STREAM
            .run(&format!("-s 2^23 -n 2 --float -o Dot --variant tuned --kernel-shape {shape}"))
            .passes();
        assert!(records[0].check.unwrap().tolerance <= 1e-5);
    }
}

#[test]
fn levels_double_from_a_few_kb_to_the_size_given() {
    for choice in ["", "--float --kernel-shape gpu"] {
        let records = STREAM.run(&format!("--levels -s 1500 {choice}")).passes();
        assert!(records.iter().all(|record| record.name == "triad-resident"));
        assert_eq!(
            records.iter().map(|record| record.params["size"].clone()).collect::<Vec<_>>(),
            [256, 512, 1024]
        );
    }
}
