//! What must hold for every plan, on devices that are not here.

use crate::plan::data::Plan;
use crate::plan::facts::{Facts, Gpu, Product};
use crate::plan::knobs;
use crate::plan::samples::{A100, H100, LAPTOP, RADEON, XEON, configured, products};
use crate::plan::tunable::Tunable::{self, Tensor, Tuned};
use crate::problem::Shape;
use common::build::config::Config;
use common::build::format::Format;
use common::tune::space::Axis;
use std::collections::BTreeMap;

fn square(facts: Facts, size: usize) -> Product {
    Product { facts, shape: Shape::square(size), format: Format::F32 }
}

fn set(name: &str, value: usize) -> Config {
    Config::overriding(&[(name.into(), value)])
}

/// `tuned` always has a plan, and `tensor` where the device has the units.
fn variants(product: Product) -> Vec<Tunable> {
    let has_units = Tensor.plan(product, Config::default()).is_ok();
    assert!(has_units || !product.facts.is_hopper(), "{product:?}");
    [Tuned].into_iter().chain(has_units.then_some(Tensor)).collect()
}

#[test]
fn every_number_of_a_config_is_a_knob_and_they_replay_the_plan() {
    for product in products(100) {
        for variant in variants(product) {
            let plan = variant.plan(product, Config::default()).unwrap();
            let numbers = plan
                .config
                .fields
                .iter()
                .filter_map(|(name, value)| Some((name.clone(), value.as_u64()? as usize)));
            let numbers: BTreeMap<_, _> = numbers.collect();
            for (name, &value) in &numbers {
                let is_allowed =
                    knobs::ALL.iter().any(|knob| knob.name == name && knob.values.contains(value));
                assert!(is_allowed, "{name}={value} for {product:?}");
            }
            let again = variant.plan(product, configured(&numbers)).unwrap();
            let described =
                |plan: &Plan| format!("{:?}", (&plan.config.fields, plan.config.options(), &plan.steps));
            assert_eq!(described(&again), described(&plan), "{product:?}");
        }
    }
}

#[test]
fn only_hopper_is_asked_for_more_local_memory_than_it_reports() {
    for product in products(100).into_iter().filter(|product| !product.facts.is_hopper()) {
        for variant in variants(product) {
            assert!(
                variant.plan(product, Config::default()).unwrap().local_bytes <= product.facts.local_memory
            );
        }
    }
    assert!(Tensor.plan(square(A100, 4096), set("stages", 3)).is_err());
}

#[test]
fn wgmma_needs_a_driver_that_knows_it() {
    let old = square(Facts { gpu: Some(Gpu::Nvidia { capability: 90, driver: 520 }), ..H100 }, 4096);
    assert_eq!(Tensor.plan(old, Config::default()).unwrap().files[1], "tensor_mma.cl");
    assert!(Tensor.plan(old, set("wgmma", 1)).unwrap_err().to_string().contains("driver 525"));
    assert_eq!(Tensor.plan(square(H100, 4096), Config::default()).unwrap().files[1], "tensor_wgmma.cl");
}

#[test]
fn no_lone_knob_changes_the_kernel() {
    for product in [square(H100, 1024), square(RADEON, 1024), square(RADEON, 8)] {
        let usual = Tuned.plan(product, Config::default()).unwrap().files;
        for knob in knobs::ALL.iter().filter(|knob| !knob.name.ends_with("_tiling")) {
            let values = Axis::new(*knob, 1).values;
            let plans = values.into_iter().flat_map(|value| Tuned.plan(product, set(knob.name, value)));
            plans.for_each(|plan| assert_eq!(plan.files, usual, "{}", knob.name));
        }
    }
    assert_eq!(Tuned.plan(square(H100, 1024), set("stages", 2)).unwrap().config.fields["stages"], 2);
}

#[test]
fn the_last_group_adds_only_where_groups_are_ordered() {
    let knobs =
        Config::overriding(&[("ring_tiling".into(), 20), ("parts".into(), 2), ("last_adds".into(), 1)]);
    assert_eq!(Tuned.plan(square(H100, 256), knobs.clone()).unwrap().steps.len(), 1);
    for facts in [RADEON, Facts { portable: true, ..H100 }] {
        assert!(Tuned.plan(square(facts, 256), knobs.clone()).unwrap_err().to_string().contains("race"));
    }
}

#[test]
fn each_format_gets_the_fastest_unit_or_says_which_it_wanted() {
    let unit = |variant: Tunable, facts, format| match variant
        .plan(Product { format, ..square(facts, 1024) }, Config::default())
    {
        Ok(plan) => plan.config.fields["unit"].as_str().unwrap().to_owned(),
        Err(error) => error.to_string(),
    };
    let ada = Facts { gpu: Some(Gpu::Nvidia { capability: 89, driver: 550 }), ..A100 };
    for (variant, facts, format, words) in [
        (Tensor, H100, Format::Fp8, "wgmma"),
        (Tensor, ada, Format::Fp8, "mma"),
        (Tensor, A100, Format::Tf32, "mma"),
        (Tensor, A100, Format::Fp8, "it needs NVIDIA tensor cores of compute capability 8.9 or later"),
        (Tensor, XEON, Format::Int8, "amx"),
        (Tensor, XEON, Format::F16, "it needs NVIDIA tensor cores of compute capability 8.0 or later"),
        (Tuned, XEON, Format::Bf16, "widened"),
        (Tuned, XEON, Format::Int8, "avx512_vnni"),
        (Tuned, LAPTOP, Format::Int8, "avx_vnni"),
    ] {
        assert_eq!(unit(variant, facts, format), words);
    }
    assert!(unit(Tensor, RADEON, Format::Bf16).contains("AMX"));
}
