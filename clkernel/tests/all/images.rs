//! Images and samplers.

use crate::examples::{fails_with, named, written};

#[test]
fn images_of_each_dimension_and_channel_type_hold_their_pixels() {
    for (dimensions, pixel, suffix, value, mean) in [
        (1, "\"float\"", "f", "\"i\"", 11.5),
        (2, "\"half4\"", "f", "\"i\"", 11.5),
        (2, "\"ushort4\", normalized = true", "f", "\"1000 * i\"", 11500.0),
        (2, "\"char4\"", "i", "\"-i\"", -11.5),
        (3, "\"uint4\"", "ui", "\"i\"", 11.5),
    ] {
        let (sides, place) =
            [("[24]", "(int)x"), ("[6, 4]", "(int2)(x, y)"), ("[4, 3, 2]", "(int4)(x, y, z, 0)")]
                [dimensions - 1];
        let source = |condition: &str| {
            format!(
                "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
                kernel void k(write_only image{dimensions}d_t to, read_only image{dimensions}d_t from, sampler_t sampler) {{
                    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
                    if ({condition}) write_image{suffix}(to, {place}, read_image{suffix}(from, sampler, {place}));
                }}"
            )
        };
        let manifest = format!(
            r#"kernel = "k"
            global = {sides}
            arguments = [
                {{ name = "to", type = {pixel}, access = "out", image = {sides} }},
                {{ name = "from", type = {pixel}, access = "in", image = {sides}, value = {value} }},
                {{ name = "sampler", type = "sampler_t" }},
            ]
            reference.file = "plain.cl""#
        );
        written(&manifest, &source("1"), &source("1")).has_checksum(mean, 0.0);
        fails_with(&written(&manifest, &source("x != 3"), &source("1")), "to[3]");
    }
}

#[test]
fn two_images_that_take_turns_start_afresh_each_time() {
    let source = |step: &str| {
        format!(
            "kernel void k(read_only image2d_t from, write_only image2d_t to) {{
                const int2 place = (int2)(get_global_id(0), get_global_id(1));
                write_imagei(to, place, 2 * read_imagei(from, place) + {step});
            }}"
        )
    };
    for (repeats, mean) in [(2, 4.0 * 11.5 + 3.0), (3, 8.0 * 11.5 + 7.0)] {
        let manifest = format!(
            r#"buffers = [
                {{ name = "from", type = "int4", access = "both", image = [6, 4], value = "i" }},
                {{ name = "to", type = "int4", access = "scratch", image = [6, 4] }},
            ]
            stages = [{{ kernel = "k", global = [6, 4], repeat = {repeats}, swap = ["from", "to"] }}]
            reference.file = "plain.cl""#
        );
        written(&manifest, &source("1"), &source("1")).has_checksum(mean, 0.0);
        fails_with(&written(&manifest, &source("(place.x != 3)"), &source("1")), "from[3]");
    }
}

#[test]
fn faults_in_a_blur_are_caught() {
    for example in [
        named("blur").edit("step <= radius", "step < radius"),
        named("blur").edit("place.x >= get_image_width(to)", "place.x >= get_image_width(to) - 1"),
        named("blur")
            .edit("kernel void", "constant sampler_t black = CLK_ADDRESS_CLAMP;\nkernel void")
            .edit("from, edges,", "from, black,"),
        named("blur").declare("value = [0, 1]", "value = [1, 0]"),
    ] {
        fails_with(&example.run(), "blurred[");
    }
}

#[test]
fn every_copy_of_an_image_is_filled_for_a_cold_cache() {
    named("blur").with("--cache cold --size width=640,height=480,radius=1").run().passes();
}

#[test]
fn what_does_not_fit_an_image_is_refused() {
    for (from, to, words) in [
        (
            "\"scratch\", image = [\"width\", \"height\"]",
            "\"scratch\", length = 4",
            "give it image = [\"width\", \"height\"]",
        ),
        ("\"float4\"", "\"float3\"", "a pixel is 1, 2 or 4 numbers"),
        ("\"out\"", "\"local\"", "cannot lie in local memory"),
        ("\"clamp_to_edge\"", "\"repeat\"", "normalized = true"),
        ("\"photo\", \"edges\"", "\"photo\", \"across\"", "make its type sampler_t"),
    ] {
        named("blur").declare(from, to).run().is_refused(2, words);
    }
}
