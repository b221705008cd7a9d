//! The command line, the printed lines and faults.

use common::testing::Executable;
use common::testing::conventions::Subject;

const GEMM: Executable = common::program!("matrix-mul");

common::conventions!(Subject {
    program: GEMM,
    small: "--size 17 --repeat 1",
    sized: "--size {}",
    too_large: ["3000000", "16384"],
    tuned_kernel: "tuned_cpu.cl",
});

#[test]
fn each_kernel_gets_a_line_or_a_reason() {
    let outcome = GEMM.run("--size 17 --repeat 3");
    assert!(outcome.stdout.starts_with("host: SUCCESS\nnaive: SUCCESS\nnd-range: SUCCESS\n"), "{outcome}");
    let records = outcome.records();
    assert!(records[..8].iter().all(|record| record.samples_s.len() == 3));
    assert!(
        records[8].status().name() == "unsupported"
            && records[8].outcome.reason().unwrap().contains("NVIDIA")
    );
}

#[test]
fn the_host_loop_is_a_default_only_up_to_512() {
    let records = GEMM.run("--size 3000000 --allow-unsupported").records();
    assert_eq!((records.len(), records[0].variant.as_str()), (8, "naive"));
}

#[test]
fn the_demo_prints_the_samples_lines() {
    let outcome = GEMM.run("--demo --repeat 1");
    outcome.has_checksum(45150.0, 0.0);
    assert!(outcome.stdout.starts_with("Initializing\nDevices:\n[0] "), "{outcome}");
    let ending = "Problem size: c(150,600) = a(150,300) * b(300,600)\nSuccess - The results are correct!\n";
    assert!(
        outcome.stdout.ends_with(ending) && outcome.stdout.contains("\nComputing\nDevice: "),
        "{outcome}"
    );
    GEMM.run("--demo --m 3 --k 10 --n 5").has_checksum(55.0, 0.0);
}

#[test]
fn results_are_shown_as_a_share_of_the_peak() {
    let outcome = GEMM.run("--peak 4096 --size 17 --variant tuned --repeat 1");
    assert!(outcome.passes().len() == 2 && outcome.stdout.contains("Of peak"), "{outcome}");
}

#[test]
fn matrices_can_be_saved() {
    let outcome = GEMM.run("--m 2 --k 3 --n 5 --variant tuned --repeat 1 --save-matrices .");
    let length = |name| outcome.folder.path().join(name).metadata().unwrap().len();
    assert_eq!(["a.f32", "b.f32", "c-tuned.f32"].map(length), [24, 60, 40]);
}

#[test]
fn saving_replaces_its_own_matrices_and_never_a_users() {
    let folder = tempfile::tempdir().unwrap();
    let save = |size| {
        GEMM.run(&format!(
            "--size {size} --variant tuned --repeat 1 --save-matrices {}",
            folder.path().display()
        ))
    };
    save(2).passes();
    save(3).passes();
    std::fs::write(folder.path().join("a.f32"), "mine").unwrap();
    save(4).is_refused(2, "a.f32");
    let length = |name| folder.path().join(name).metadata().unwrap().len();
    assert_eq!(["a.f32", "b.f32"].map(length), [4, 36]);
}

#[test]
fn the_cache_is_cold_for_narrow_formats_and_a_warm_read_is_flagged() {
    for (flags, is_cold, is_in_cache) in [
        ("--precision bf16", true, false),
        ("--precision bf16 --cache warm", false, true),
        ("", false, true),
        ("--cache cold", true, false),
    ] {
        let record = GEMM
            .run(&format!("--m 1 --k 1024 --n 1024 --variant tuned --repeat 3 {flags}"))
            .passes()
            .remove(0);
        assert_eq!(record.params.get("cache").is_some_and(|cache| cache == "cold"), is_cold, "{flags}");
        assert_eq!(record.flags.contains(&"in-cache".into()), is_in_cache, "{flags}");
    }
}

#[test]
fn other_vendors_gpus_get_presets_of_their_own() {
    for (traits, size, item_m) in [
        ("vendor=Intel,units=32,eus=16", 260, 4),
        ("vendor=AMD,units=2", 260, 8),
        ("vendor=AMD,units=2", 259, 4),
    ] {
        let run = GEMM.with(&format!("--size {size} --repeat 1 --variant tuned --device=gpu"));
        let record = run.disguised(&[("DISGUISE_0", &format!("type=4,{traits}"))]).run().passes().remove(0);
        assert!(record.config["tile_k"] == 8 && record.config["item_m"] == item_m, "{record:?}");
    }
}

#[test]
fn a_device_without_f64_records_unsupported() {
    let run = |flags: &str| {
        let run = GEMM.with(&format!("--size 9 --precision f64 --variant tuned --device=0 {flags}"));
        run.disguised(&[("DISGUISE_0", "f64=0")]).run()
    };
    assert_eq!(run("--allow-unsupported").records()[0].status().name(), "unsupported");
    run("").is_refused(3, "--precision f32");
}

#[test]
fn the_memory_check_counts_the_scratch_of_a_split_k() {
    let run = GEMM.with("--m 4096 --k 8192 --n 4096 --variant tuned --kernel-shape cpu --set parts=64");
    run.after("ulimit -v 4000000").run().is_refused(3, "the largest size that fits");
}

#[test]
fn a_syntax_error_is_not_excused_by_the_device_or_by_other_collectives() {
    let on_an_a100 = |arguments: &str| {
        let traits = "type=4,units=108,local=49152,driver=535.1,major=8,minor=0,language=OpenCL C 2.0";
        let run = GEMM.with(&format!("--size 17 --repeat 1 --device 0 {arguments}"));
        run.disguised(&[("DISGUISE_0", traits), ("DISGUISE_PLATFORM", "NVIDIA CUDA")])
    };
    on_an_a100("--variant tensor")
        .mutate("tensor_pipelined.cl", "typedef", "oops")
        .run()
        .is_refused(3, "oops");
    // Where the collective is native, emulation must not stand in for a broken edit.
    let native = GEMM.run("--size 17 --repeat 1 --variant group-broadcast").passes().remove(0);
    let broken = GEMM.with("--size 17 --repeat 1 --variant group-broadcast");
    let outcome = broken.mutate("broadcast.cl", "\n\n", "\n#if WORK_GROUP\noops\n#endif\n").run();
    assert_eq!(outcome.code, Some(if native.emulated { 0 } else { 3 }), "{outcome}");
}

#[test]
fn a_narrow_format_refuses_what_is_for_f32() {
    GEMM.run("--precision bf16 --input wide").is_refused(2, "bell-shaped");
    GEMM.run("--precision int8 --variant local-tile").is_refused(2, "naive, tuned, tensor");
    GEMM.run("--precision i32").is_refused(2, "int8");
}

#[test]
fn a_small_gpu_gets_its_peaks_in_short_launches() {
    for (arguments, card, launches) in
        [("", "type=4,units=1,shared=0", 3), ("--arithmetic int32", "type=4,units=1,shared=1", 9)]
    {
        let run = GEMM.with(&format!("--peak 140001 --repeat 1 --device 0 {arguments}"));
        let record = run.disguised(&[("DISGUISE_0", card)]).run().passes().remove(0);
        assert!(record.config["launches"] == launches && record.device_samples_s.len() == 1, "{record:?}");
    }
}
