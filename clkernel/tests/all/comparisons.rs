//! Outputs in any order or up to a count, and tolerances that the manifest states.

use crate::examples::{fails_with, is_unverified, written};
use common::testing::Output;

/// `y` and `z` have these keys, and `x` is seeded.
fn compared([y, z]: [&str; 2], body: &str, reference: &str) -> Output {
    let source = |body: &str| {
        format!(
            "kernel void k(global float2 *y, global int *z, global uint *count, global const float2 *x) {{
                const int i = get_global_id(0), mirror = 19999 - i;
                {body}
            }}"
        )
    };
    let manifest = format!(
        r#"kernel = "k"
        global = 20000
        arguments = [
            {{ name = "y", type = "float2", length = 20000, {y} }},
            {{ name = "z", type = "int", length = 20000, {z} }},
            {{ name = "count", type = "uint", access = "both", length = 1, value = 0 }},
            {{ name = "x", type = "float2", access = "in", length = 20000, range = [1, 2] }},
        ]
        reference.file = "plain.cl""#
    );
    written(&manifest, &source(body), &source(reference))
}

const IDLE: &str = r#"access = "both""#;
const ANY: &str = r#"access = "out", order = "any""#;

#[test]
fn any_order_survives_rounding_that_sorts_neighbours_otherwise() {
    let run = |body| compared([ANY, IDLE], body, "y[i] = x[i];");
    run("y[mirror] = x[i] * (1 + (i % 5 - 2) * 1e-5f);").passes();
    fails_with(&run("y[mirror] = x[i == 7 ? 8 : i];"), "of its 40000 numbers differ");
    fails_with(&run("y[i] = (float2)(x[i].x, x[mirror].y);"), "in the reference's order, y[");
}

#[test]
fn buffers_that_follow_one_order_stay_paired() {
    let run = |body| compared([ANY, r#"access = "out", order = "y""#], body, "y[i] = x[i], z[i] = i;");
    run("y[mirror] = x[i], z[mirror] = i;").passes();
    run("y[mirror] = x[i], z[i] = i;").is_caught();
}

#[test]
fn a_mere_shuffle_in_any_order_gives_no_rate() {
    let (keys, body) = (r#"access = "both", order = "any", value = "i""#, "z[i] = mirror;");
    is_unverified(&compared([IDLE, keys], body, body), "z would pass as it starts");
}

#[test]
fn only_what_lies_before_the_count_is_judged() {
    let (keys, first) =
        ([r#"access = "out", count = "count""#, IDLE], "count[0] = 100; if (i < 100) y[i] = x[i];");
    compared(keys, "count[0] = 100; y[i] = x[i];", first).passes();
    fails_with(&compared(keys, "count[0] = 100; if (i < 99) y[i] = x[i];", first), "y[99].s0 is unwritten");
    fails_with(&compared(keys, "count[0] = 99; if (i < 99) y[i] = x[i];", first), "count[0] is 99, not 100");
    let beyond = compared(keys, first, "count[0] = 20001;");
    assert!(
        beyond.code == Some(3) && beyond.to_string().contains("the reference leaves 20001 in count"),
        "{beyond}"
    );
}

#[test]
fn a_stated_tolerance_is_met_exactly_and_must_be_able_to_fail() {
    let run = |tolerance: &str, body: &str| {
        compared([&format!("access = \"out\", tolerance = {{ {tolerance} }}"), IDLE], body, "y[i] = x[i];")
    };
    let within = |ulps: usize| format!("y[i] = as_float2(as_int2(x[i]) - {ulps});");
    run("ulps = 4", &within(4)).passes();
    fails_with(&run("ulps = 4", &within(5)), "differ by over 4 ulps");
    run("absolute = 0.01", "y[i] = x[i] + 0.009f;").passes();
    fails_with(&run("absolute = 0.01", "y[i] = x[i] + 0.011f;"), "differ by over 1e-2");
    run("relative = 0.01", "y[i] = x[i] * 1.009f;").passes();
    fails_with(&run("relative = 0.01", "y[i] = i == 9 ? NAN : x[i];"), "y[9].s0 is NaN");
    is_unverified(&run("absolute = 1", "y[i] = x[i];"), "lower its tolerance");
    run("ulp = 4", "").is_refused(2, "choose from absolute, relative and ulps");
}
