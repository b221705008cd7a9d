//! The examples pass.

use crate::examples::{self, Example, named};
use common::testing::Run;

fn require_pass(example: &Example, run: Run) {
    let record = &run.run().passes()[0];
    let is_covered = record.check().unwrap().coverage == 1.0 || example.name == "particles";
    assert!(record.name == example.name && is_covered, "{}", example.name);
}

#[test]
fn every_example_is_short_and_passes_at_odd_sizes() {
    for example in examples::all() {
        assert!(example.manifest.lines().count() < 60, "{}", example.name);
        require_pass(&example, example.with(""));
    }
}

#[test]
fn every_example_passes_at_its_large_size() {
    for example in examples::all() {
        require_pass(&example, example.with_all("--repeat 2 --no-roofline"));
    }
}

#[test]
fn a_knob_reaches_the_kernel_under_its_own_name() {
    let guarded =
        named("stencil").edit("kernel void", "#if ROWS != 4 || GROUP_X != 8\n#error\n#endif\nkernel void");
    let config = guarded.with("--set rows=4,GROUP_X=8").run().passes().remove(0).config;
    assert!(config["ROWS"] == 4 && config["COLUMNS"] == 1, "{config:?}");
}

#[test]
fn an_update_in_place_starts_from_its_input_each_time() {
    let from_two = named("saxpy").declare(r#""both", length = "n""#, r#""both", length = "n", value = 2"#);
    let constant = from_two.declare(r#""in", length = "n""#, r#""in", length = "n", value = 10"#);
    constant.run().has_checksum(2.0 + 1.7 * 10.0, 1e-5);
}

#[test]
fn vectors_structs_and_typedefs_are_arguments() {
    let kernel = "typedef float real; typedef struct { int first, second; } pair;
        kernel void k(global float3 *out, constant real *in, const pair p, const ushort2 s) {
            out[get_global_id(0)] = (float3)(in[get_global_id(0)], p.first * p.second, s.x + s.y);
        }";
    let manifest = r#"kernel = "k"
        global = 5
        arguments = [
            { name = "out", type = "float3", access = "out", length = 5 },
            { name = "in", type = "float", access = "in", length = 5, value = 3 },
            { name = "p", type = "int", value = [4, 5] },
            { name = "s", type = "ushort2", value = [3, 4] },
        ]
        reference.file = "plain.cl""#;
    let files = [("k.toml", manifest), ("k.cl", kernel), ("plain.cl", kernel)];
    examples::beside(&files, "k.toml --repeat 2").run().has_checksum(10.0, 0.0);
}
