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
    let checksums: Vec<_> = triad.map(|record| record.check().unwrap().checksum.unwrap()).collect();
    assert!(checksums.len() == 2 && checksums.iter().all(|a| (a - 0.1 * 0.96f64.powi(5)).abs() < 1e-15));
}

#[test]
fn long_runs_neither_overflow_nor_go_subnormal() {
    for choice in
        ["--float", "--float -o All", "-o All", "--float -o All --order Isolated", "--float -o Nstream"]
    {
        for record in STREAM.run(&format!("-s 4099 -n 1500 {choice}")).passes() {
            let checksum = record.check().unwrap().checksum.unwrap();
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
        assert!(records[0].check().unwrap().tolerance <= 1e-5);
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

#[test]
fn latency_doubles_its_bytes_and_is_in_nanoseconds() {
    for choice in ["--kernel-shape cpu", "--kernel-shape gpu"] {
        let records = STREAM.run(&format!("--latency -s 20000 {choice}")).passes();
        assert!(records.iter().map(|record| &record.params["bytes"]).eq(&[4096, 8192, 16_384]));
        let roles = || records.iter().map(|record| record.role.as_ref().unwrap());
        assert!(roles().any(|role| role.figure.as_deref() == Some("Latency of L1")));
        for (record, rate) in records.iter().filter_map(|record| Some((record, record.rate()?))) {
            assert!(record.name == "latency" && rate.unit == "ns");
            assert!((1e9 * record.median_s.unwrap() / rate.value - 1.0).abs() < 1e-9);
        }
    }
}

#[test]
fn a_share_of_the_memory_is_rewritten() {
    for shape in ["cpu", "gpu"] {
        let record = STREAM.run(&format!("--memory 0.05% --kernel-shape {shape}")).passes().remove(0);
        assert!(record.params["percent"] == 0.05 && record.config.contains_key("memory_tested"));
    }
}

#[test]
fn two_numa_nodes_share_the_work_and_the_baseline_is_left_alone() {
    let on_two_nodes =
        |arguments: &str| STREAM.with(&format!("{arguments} --device cpu")).on_two_nodes().run().passes();
    let long_runs = "-s 700001 -n 2 -o All --variant tuned --set streams=4,nstream_abreast=0";
    for arguments in ["-s 1 -n 2 -o All --variant tuned", long_runs, "--levels -s 512", "--memory 0.05%"] {
        for record in on_two_nodes(arguments) {
            assert!(record.config["numa_policy"] == "local" && record.config["numa_nodes"] == "0-1");
        }
    }
    assert_eq!(
        on_two_nodes("-s 4099 -n 2 -o Triad --variant tuned --portable")[0].config["numa_policy"],
        "interleaved"
    );
    assert!(!on_two_nodes("-s 4099 -n 2 -o Triad --variant baseline")[0].config.contains_key("numa_policy"));
}

#[test]
fn on_chip_reads_are_exact_and_are_for_gpus() {
    let records = STREAM.run("--on-chip -s 2100 --kernel-shape gpu").passes();
    assert!(records.iter().map(|record| &record.name).eq(["read-l1", "read-local"]));
    assert_eq!(records[0].work.bytes, 2304 * 256 * 8 * 16);
    assert!(
        STREAM.run("--on-chip --kernel-shape cpu").records()[0]
            .outcome
            .reason()
            .unwrap()
            .contains("--levels")
    );
}
