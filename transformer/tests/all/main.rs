//! The crate's tests, in one executable, since linking each takes seconds.

mod broken_kernels;
mod command_line;
mod correctness;
mod oclgrind;

use common::serde_json::{Value, json};
use common::testing::{Executable, Run};

const TRANSFORMER: Executable = common::program!("transformer");

/// Runs a small model of Llama's kind, with these settings in place of its own.
fn with_config(changes: Value, arguments: &str) -> Run {
    let mut config = json!({
        "model_type": "llama", "num_hidden_layers": 2, "hidden_size": 128, "intermediate_size": 96,
        "num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": 99,
    });
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let run = TRANSFORMER.with(&format!("--model config.json -r 1 {arguments}"));
    std::fs::write(run.path("config.json"), config.to_string()).unwrap();
    run
}
