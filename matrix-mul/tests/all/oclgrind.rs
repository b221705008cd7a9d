//! The kernels have no race and stay in bounds, on Oclgrind.

use common::testing::Executable;

const GEMM: Executable = common::program!("matrix-mul");

#[test]
fn every_kernel_is_clean_on_oclgrind() {
    for choice in [
        "",
        "--variant tuned --kernel-shape cpu --set cpu_form=0,block_k=32,cores=1,waves=2",
        "--peak 5 --kernel-shape gpu",
    ] {
        GEMM.with(&format!("--m 17 --k 35 --n 19 --repeat 1 {choice}")).simulated().run().is_clean();
    }
}

#[test]
fn every_gpu_tiling_is_clean_on_oclgrind() {
    for knobs in [
        "tile_m=128,tile_n=128,tile_k=8,item_n=16,lanes_n=4,slices=1,stages=3,pack_a=1",
        "tile_m=64,tile_n=128,tile_k=16,slices=2,parts=2",
        "tile_m=32,tile_n=64,tile_k=16,slices=8,stages=4,a_quads=0",
        "tile_m=32,tile_n=32,tile_k=8,item_m=4,item_n=4,slices=1",
    ] {
        for shape in ["--m 33 --k 37 --n 67", "--m 35 --k 20 --n 68"] {
            let arguments = format!("{shape} --repeat 1 --variant tuned --kernel-shape gpu --set {knobs}");
            GEMM.with(&arguments).simulated().run().is_clean();
        }
    }
}

#[test]
fn a_planted_race_is_reported_on_oclgrind() {
    let run =
        GEMM.with("--size 17 --repeat 1 --variant local-tile").mutate("local_tile.cl", "ROW_BARRIER();", "");
    assert!(run.simulated().run().simulator_log().contains("data race"));
}

#[test]
fn the_pipelined_and_direct_kernels_are_clean_on_oclgrind() {
    for choice in [
        "--n 1 --set ring_tiling=2",
        "--n 35 --set ring_tiling=29,parts=1",
        "--n 35 --set direct_tiling=3",
        "--n 3 --set direct_tiling=10",
        "--n 7 --set ring_tiling=6,parts=2",
        "--n 18 --precision f64 --set ring_tiling=0,parts=3,whole_tiles=1",
    ] {
        GEMM.with(&format!("--m 19 --k 131 --repeat 1 --variant tuned --kernel-shape gpu {choice}"))
            .simulated()
            .run()
            .is_clean();
    }
}

#[test]
fn the_thin_cpu_kernels_are_clean_on_oclgrind() {
    for choice in ["--n 19 --set cpu_form=1", "--n 3 --set cpu_form=2", "--n 19 --set cpu_form=3,rows=3"] {
        let arguments =
            format!("--m 7 --k 131 --repeat 1 --variant tuned --kernel-shape cpu {choice},parts=2");
        GEMM.with(&arguments).simulated().run().is_clean();
    }
}

#[test]
fn the_layers_kernels_are_clean_on_oclgrind() {
    for choice in [
        "bf16 --variant naive,tuned --kernel-shape gpu --set parts=2",
        "int8 --variant tuned --kernel-shape gpu --peak 1",
        "fp8 --variant tuned --kernel-shape cpu --set block_k=16,packs_a=1",
    ] {
        GEMM.with(&format!("--m 9 --k 35 --n 11 --repeat 1 --precision {choice}"))
            .simulated()
            .run()
            .is_clean();
    }
}
