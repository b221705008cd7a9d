//! Inputs and expected outputs from `.npy` files.

use crate::examples::{beside, reason};
use common::testing::Output;
use npyz::{AutoSerialize, WriterBuilder};

const KERNEL: &str = "kernel void twice(global float *out, global const float *in) {
    out[get_global_id(0)] = 2 * in[get_global_id(0)];
}";
const MANIFEST: &str = r#"kernel = "twice"
global = 4
arguments = [
    { name = "out", type = "float", access = "out", expected = "out.npy" },
    { name = "in", type = "float", access = "in", file = "in.npy" },
]"#;

fn npy<T: AutoSerialize + Copy>(numbers: &[T]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let options = npyz::WriteOptions::new().default_dtype().shape(&[numbers.len() as u64]);
    let mut writer = options.writer(&mut bytes).begin_nd().unwrap();
    writer.extend(numbers.iter().copied()).unwrap();
    writer.finish().unwrap();
    bytes
}

fn expecting(manifest: &str, expected: &[u8]) -> Output {
    let run = beside(&[("twice.toml", manifest), ("twice.cl", KERNEL)], "twice.toml --repeat 2");
    std::fs::write(run.path("in.npy"), npy(&[1f32, 2.0, 3.0, 4.0])).unwrap();
    std::fs::write(run.path("out.npy"), expected).unwrap();
    run.run()
}

#[test]
fn an_expected_file_is_the_reference() {
    expecting(MANIFEST, &npy(&[2f32, 4.0, 6.0, 8.0])).has_checksum(5.0, 0.0);
    let wrong = expecting(MANIFEST, &npy(&[2f32, 4.0, 6.5, 8.0]));
    wrong.is_caught();
    assert!(reason(&wrong).starts_with("out[2] is 6.0, not 6.5; 1 of its 4 numbers differ"), "{wrong}");
}

#[test]
fn a_file_that_does_not_fit_its_argument_is_refused() {
    let right = npy(&[2f32, 4.0, 6.0, 8.0]);
    for bad in [&npy(&[2i64, 4, 6, 8])[..], &right[..right.len() - 1], b"2, 4, 6, 8"] {
        expecting(MANIFEST, bad).is_refused(2, "twice.toml, line 4: cannot use out.npy");
    }
    expecting(&MANIFEST.replace("expected", "length = 5, expected"), &right).is_refused(2, "its file has 4");
    expecting(&MANIFEST.replace("file = \"in.npy\"", "length = 4"), &right)
        .is_refused(2, "cannot follow seeded values");
}
