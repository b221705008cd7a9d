//! Inputs have the values that their keys promise.

use crate::examples::written;
use common::testing::Output;

/// The checksum is the mean of `term` over the input, whose neighbour is `next`.
fn mean_of(element: &str, keys: &str, term: &str) -> Output {
    let source = format!(
        "kernel void k(global float *y, global const {element} *x, global const {element} *twin) {{
            const int i = get_global_id(0), last = get_global_size(0) - 1;
            const {element} own = x[i], next = x[min(i + 1, last)];
            y[i] = {term};
        }}"
    );
    let manifest = format!(
        r#"kernel = "k"
        global = "n"
        arguments = [
            {{ name = "y", type = "float", access = "out", length = "n" }},
            {{ name = "x", type = "{element}", access = "in", length = "n", {keys} }},
            {{ name = "twin", type = "{element}", access = "in", length = "n", copy_of = "x" }},
        ]
        sizes.n = 10000
        reference.file = "plain.cl""#
    );
    written(&manifest, &source, &source)
}

#[test]
fn a_value_may_depend_on_the_index_and_on_chance() {
    mean_of("int", r#"value = "(i * i + n) % 7""#, "own == (i * i + 10000) % 7").has_checksum(1.0, 0.0);
    mean_of("int", r#"value = "bitand(i, 6) == abs(-4)""#, "own == ((i & 6) == 4)").has_checksum(1.0, 0.0);
    let near = r#"value = "i + floor(4 * random)""#;
    mean_of("int", near, "own - i + 1000 * (own != twin[i])").has_checksum(1.5, 0.05);
    mean_of("uchar", r#"value = "i""#, "own").is_refused(2, "is no uchar");
    mean_of("int", r#"value = "i + m""#, "own").is_refused(2, "no size or knob is called m");
}

#[test]
fn each_distribution_is_what_it_says() {
    let normal = r#"distribution = "normal", mean = 3, deviation = 2"#;
    mean_of("float", normal, "(own - 3) * (own - 3)").has_checksum(4.0, 0.2);
    mean_of("float", normal, "fabs(own - 3) < 2").has_checksum(0.683, 0.02);
    mean_of("float", r#"distribution = "sorted", range = [2, 4]"#, "own <= next ? own : 1e9f")
        .has_checksum(3.0, 0.03);
    // The rows' lengths add up to the last offset.
    let offsets = r#"distribution = "offsets", range = [0, "5 * n"]"#;
    mean_of("uint", offsets, "abs_diff(next, own) + (i == 0 ? own : 0)").has_checksum(5.0, 0.0);
    // Only a permutation has each number once, and a shuffled one has few in their places.
    let once =
        "({ int count = 0; for (int j = 0; j <= last; j++) count += x[j] == i; count == 1 && own != i; })";
    mean_of("int", r#"distribution = "permutation""#, once).has_checksum(1.0, 0.001);
    mean_of("uchar", r#"distribution = "permutation""#, "own").is_refused(2, "whole numbers up to 9999");
}
