//! What it prints and records, the models that it reads, and the input that it refuses.

use crate::{TRANSFORMER, with_config};
use common::results::flag::Flag;
use common::results::record::Record;
use common::serde_json::{Value, json};
use common::testing::conventions::Subject;

const SUBJECT: Subject = Subject {
    program: TRANSFORMER,
    small: "--model tiny --attention-only -p 9 -n 0 -r 1",
    sized: "--model tiny --attention-only -p 0 -n 1 -d 2^20 --batch {}",
    too_large: ["4096", "14"],
    tuned_kernel: "attention_cpu.cl",
};

common::conventions!(
    SUBJECT;
    help_has_examples_and_list_has_devices,
    bad_sizes_and_names_are_refused,
    oversized_problems_are_refused_with_a_size_that_fits,
    json_can_have_standard_output_to_itself,
    a_failed_build_shows_the_log_and_others_go_on,
    small_device_limits_are_respected,
    groups_shrink_to_the_kernels_own_limit,
    a_recorded_config_replays
);

#[test]
fn llama_benchs_table_comes_first_and_a_scaled_time_says_so() {
    let outcome = TRANSFORMER.run("--model tiny -p 0 -n 3 -d 2 --batch 2 --layers 1 -r 3 --variant baseline");
    let record = outcome.passes().remove(0);
    let cells = |line: usize| -> Vec<_> {
        outcome.stdout.lines().nth(line).unwrap().split('|').map(str::trim).collect()
    };
    assert_eq!(cells(0)[1..8], ["model", "size", "params", "backend", "threads", "test", "t/s"]);
    assert_eq!([cells(2)[1], cells(2)[6]], ["tiny bf16, scaled from 1/2", "tg3 @ d2 x2"]);
    assert!(
        record.name == "tg3"
            && record.work.tokens == 6
            && record.has(Flag::Scaled)
            && !record.has(Flag::TooLarge)
    );
    let mean = record.samples_s.iter().map(|seconds| 6.0 / seconds).sum::<f64>() / 3.0;
    assert!(
        (cells(2)[7].split(' ').next().unwrap().parse::<f64>().unwrap() - mean).abs() < 0.01,
        "{outcome}"
    );
    assert!(
        record
            .rate()
            .is_none_or(|rate| rate.unit == "tokens/s" && rate.value == 6.0 / record.median_s.unwrap())
    );
    assert!(outcome.stdout.contains("tiny in bf16 takes 1.147 MiB, and fits in"), "{outcome}");
}

/// The results that some arguments would give. A size that cannot fit makes them at once.
fn unmeasured(changes: Value, arguments: &str) -> Vec<Record> {
    with_config(changes, &format!("{arguments} --allow-unsupported --variant tuned"))
        .after("ulimit -d 300000")
        .run()
        .records()
}

#[test]
fn lists_and_ranges_multiply_in_llama_benchs_order() {
    let records = unmeasured(json!({}), "-p 8-32*2,8 -n 0 -n 5 -d 0-10+10 --batch 1,3 --weights q4_0");
    let told =
        |record: &Record| format!("{} {} {}", record.name, record.params["depth"], record.params["batch"]);
    assert_eq!(
        records.iter().map(told).collect::<Vec<_>>().join(", "),
        "pp8 0 1, pp16 0 1, pp32 0 1, tg5 0 1, tg5 0 3, pp8 10 1, pp16 10 1, pp32 10 1, tg5 10 1, tg5 10 3"
    );
}

#[test]
fn a_config_is_named_by_its_shape_and_counts_its_work() {
    let llama_3 = json!({"num_hidden_layers": 32, "hidden_size": 4096, "intermediate_size": 14336, "num_attention_heads": 32,
        "num_key_value_heads": 8, "vocab_size": 128_256, "head_dim": null, "rope_scaling": {"rope_type": "llama3"}});
    let record = unmeasured(llama_3, "-p 0 -n 1").remove(0);
    assert!(record.params["model"] == "llama-3-8b" && !record.params.contains_key("shape"));
    // All its parameters but the embedding's, and one key for each head of each layer.
    let weights = 8_030_261_248 - 128_256 * 4096 - 65 * 4096;
    assert_eq!(
        (record.work.flops, record.work.bytes),
        (2 * weights + 32 * 4 * 4096, 2 * weights + 32 * 4096)
    );

    // As Windows's Notepad saves it.
    let gemma_3 = json!({"model_type": "gemma3", "text_config": {"model_type": "gemma3_text", "hidden_size": 2560,
        "intermediate_size": 10240, "num_hidden_layers": 34, "sliding_window": 1024}});
    let run = TRANSFORMER.with("--model . -p 1025");
    std::fs::write(run.path("config.json"), format!("\u{feff}{gemma_3:#}").replace('\n', "\r\n")).unwrap();
    run.run().is_refused(2, "gemma3-3.9b has a sliding window of 1024 tokens");
    let qwen = json!({"model_type": "qwen2", "sliding_window": 16, "use_sliding_window": false});
    assert!(unmeasured(qwen, "-n 0")[0].params["shape"].as_str().unwrap().contains("4/2 heads of 32, bias"));
}

#[test]
fn models_that_it_cannot_run_are_refused_by_name() {
    for (changes, words) in [
        (json!({"model_type": "mixtral", "num_local_experts": 8}), "mixtral is a mixture of experts"),
        (json!({"model_type": "qwen3_moe", "num_experts": 128}), "qwen3_moe is a mixture of experts"),
        (json!({"model_type": "mamba"}), "of the type mamba"),
        (json!({"model_type": null}), "no model_type"),
        (json!({"hidden_size": null}), "no hidden_size"),
        (json!({"hidden_size": "wide"}), "its hidden_size is \"wide\""),
        (json!({"num_hidden_layers": 0}), "whole number from 1"),
        (json!({"num_key_value_heads": 3}), "cannot share 3 heads"),
        (json!({"head_dim": 100}), "multiples of 8"),
        (json!({"intermediate_size": 200}), "use --weights bf16"),
    ] {
        with_config(changes, "--weights int4").run().is_refused(2, words);
    }
    for (arguments, words) in [
        ("--model llama-9", "llama-3-70b"),
        ("--model /dev/zero", "limit of 1 MB"),
        ("--model .", "config.json"),
        ("-p 0 -n 0", "nothing to time"),
        ("-p 9-3", "a range must rise"),
        ("-p 1-8*1", "a range must rise"),
        ("-d -5", "whole number"),
        ("--weights int3", "int4"),
    ] {
        TRANSFORMER.run(arguments).is_refused(2, words);
    }
}
