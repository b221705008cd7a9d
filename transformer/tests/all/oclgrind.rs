//! The kernels have no race and stay in bounds, on Oclgrind.

use crate::with_config;
use common::serde_json::json;
use common::testing::Run;

fn simulated(arguments: &str) -> Run {
    let model = json!({"model_type": "qwen2", "num_hidden_layers": 1, "hidden_size": 32, "intermediate_size": 32, "head_dim": 16,
        "num_attention_heads": 2, "num_key_value_heads": 1, "vocab_size": 9});
    with_config(model, arguments).simulated()
}

#[test]
fn every_kernel_is_clean_on_oclgrind() {
    for choice in [
        "-p 0 -n 2 -d 3 --kernel-shape gpu --set attention_group=32,attention_splits=2",
        "-p 5 -n 0 --weights int4 --variant tuned --kernel-shape gpu --set attention_group=32,fused=0",
        "-p 5 -n 2 --weights int4 --variant tuned --kernel-shape cpu",
        "-p 0 -n 1 --variant tuned --kernel-shape cpu",
    ] {
        simulated(choice).run().is_clean();
    }
}

#[test]
fn a_planted_race_is_reported_on_oclgrind() {
    let run =
        simulated("--attention-only -p 3 -n 0 --variant tuned --kernel-shape gpu --set attention_group=32");
    let raced = run.mutate(
        "attention_gpu.cl",
        "of_items[id] = total;\n    barrier(CLK_LOCAL_MEM_FENCE);",
        "of_items[id] = total;",
    );
    assert!(raced.run().simulator_log().contains("data race"));
}
