//! The decoder gives the right answer. These tests hold on any device.

use crate::{TRANSFORMER, with_config};
use common::results::record::Record;
use common::serde_json::json;

fn text<'a>(record: &'a Record, field: &str) -> &'a str {
    record.config.get(field).and_then(|value| value.as_str()).unwrap_or_default()
}

#[test]
fn a_small_model_is_right_from_end_to_end() {
    let records = TRANSFORMER.run("--model tiny -p 0 -n 5 -d 40 -r 1 --weights int4").passes();
    assert_eq!(records.len(), 2);
    for record in &records {
        let percent: f64 = text(record, "end_to_end_error").trim_end_matches('%').parse().unwrap();
        assert!(percent > 0.0 && percent < 5.0, "{record:?}");
    }
    // The variants took the same tokens through the same weights.
    let [plain, tuned] = [0, 1].map(|own| records[own].check().unwrap().checksum.unwrap());
    assert!((plain - tuned).abs() < 0.02, "{plain} and {tuned}");
}

#[test]
fn each_kind_of_model_takes_awkward_sizes() {
    let qwen_2 =
        json!({"model_type": "qwen2", "num_attention_heads": 7, "num_key_value_heads": 1, "head_dim": 24});
    let qwen_3 = json!({"model_type": "qwen3", "head_dim": 80, "num_hidden_layers": 3});
    let llama =
        json!({"num_key_value_heads": 4, "hidden_size": 136, "head_dim": 40, "intermediate_size": 200});
    for (model, arguments) in [
        (&qwen_2, "-p 0 -n 3 -d 517 --batch 3 --kernel-shape cpu --variant tuned"),
        (&qwen_2, "-p 37 -n 0 --ubatch-size 20 --kernel-shape gpu"),
        (&qwen_3, "-p 19 -n 0 -d 3 --weights int4 --kernel-shape cpu"),
        (&qwen_3, "-p 0 -n 2 -d 600 --batch 5 --weights int4 --kernel-shape gpu --variant tuned"),
        (&llama, "-p 67 -n 0 --kernel-shape cpu --variant tuned --portable"),
        (&llama, "-p 0 -n 3 --kernel-shape gpu --variant tuned"),
    ] {
        with_config(model.clone(), arguments).run().passes();
    }
}

#[test]
fn products_take_awkward_sizes_without_their_fused_epilogues() {
    for choice in
        ["-p 17 -n 0 --kernel-shape gpu --set matrix_units=0", "-p 0 -n 2 --kernel-shape cpu --set fused=0"]
    {
        let records =
            TRANSFORMER.run(&format!("--model tiny -r 1 --weights int4 --variant tuned {choice}")).passes();
        assert!(
            records[0].sources.contains_key("unfused.cl") && !text(&records[0], "qkv").contains("fused=1")
        );
    }
}

#[test]
fn attention_takes_the_edges_of_its_tiles() {
    let [wide, shared] = [json!({"head_dim": 256}), json!({"head_dim": 64, "num_attention_heads": 16})];
    for (model, arguments) in [
        (&wide, "-p 65 -n 2 -d 127 --kernel-shape gpu --set attention_mma=0"),
        (&shared, "-p 9 -n 2 -d 255 --batch 2 --kernel-shape gpu --set attention_mma=0,attention_splits=5"),
        (&shared, "-p 5 -n 0 -d 62 --kernel-shape gpu --set attention_mma=0,attention_group=32"),
        (&wide, "-p 65 -n 2 -d 31 --kernel-shape cpu --set attention_splits=3"),
        (&shared, "-p 17 -n 2 -d 63 --kernel-shape cpu --set attention_width=8"),
        (&shared, "-p 3 -n 0 --kernel-shape cpu --set attention_width=4"),
    ] {
        with_config(model.clone(), &format!("--attention-only --variant tuned {arguments}")).run().passes();
    }
}

/// A device that lacks the instructions runs their model.
#[test]
fn attention_on_mma_takes_the_edges_of_its_tiles() {
    for (head_size, arguments) in [
        (48, "-p 35 -d 31 --set attention_mma=1,attention_keys=32"),
        (
            32,
            "-p 33 --set attention_mma=1,attention_rows=64,attention_group=64,attention_keys=16,attention_splits=2",
        ),
    ] {
        let run = with_config(
            json!({"head_dim": head_size}),
            &format!("--attention-only --variant tuned -n 0 {arguments}"),
        );
        let record = run.run().passes().remove(0);
        assert_eq!(record.emulated, !record.device.platform.starts_with("NVIDIA"));
    }
}

/// These products leave the next one the sums of their tiles' squares, in place of whole rows.
#[test]
fn int4_on_mma_takes_its_epilogues() {
    let arguments = "--weights int4 -p 0 -n 2 --batch 3 --variant tuned --kernel-shape gpu";
    let knobs = "--set matrix_units=1,gemv_tiles=4,gemv_group=64";
    let run = with_config(json!({"hidden_size": 96}), &format!("{arguments} {knobs}"));
    let record = run.run().passes().remove(0);
    assert!(record.sources.contains_key("int4_mma.cl") && text(&record, "down").contains("fused=1"));
}

#[test]
#[ignore = "needs NVIDIA tensor cores; see docs/internals/testing.md"]
fn real_shapes_run_on_tensor_cores() {
    for model in ["llama-3.2-1b", "qwen3-4b", "qwen2.5-7b"] {
        let arguments = "--weights bf16,int4 -p 300 -n 2 -d 700 --batch 1,20 --layers 2 -r 1 --variant tuned";
        let records = TRANSFORMER.run(&format!("--model {model} {arguments}")).passes();
        assert!(
            records.iter().all(|own| own.config["attention_wgmma"] == 1 || own.config["attention_mma"] == 1)
        );
        assert!(text(&records[0], "qkv").contains("mma") && !records[0].emulated);
    }
}

#[test]
#[ignore = "needs Hopper's tensor cores; see docs/internals/testing.md"]
fn attention_on_wgmma_takes_the_edges_of_its_tiles() {
    for (head_size, heads, arguments) in [
        (64, [7, 1], "-p 1,9,19,700 -n 2 -d 0,127"),
        (128, [4, 4], "-p 64,65,129 -n 2 -d 126,1000 --set attention_splits=5"),
        (128, [32, 8], "-p 0 -n 2 -d 1700 --batch 3,40"),
        (128, [32, 8], "-p 1100 -n 0 --set attention_keys=64,attention_splits=2"),
        (256, [8, 2], "-p 15,333 -n 2 -d 0,999"),
    ] {
        let model =
            json!({"head_dim": head_size, "num_attention_heads": heads[0], "num_key_value_heads": heads[1]});
        let records =
            with_config(model, &format!("--attention-only --variant tuned {arguments}")).run().passes();
        assert!(records.iter().all(|record| record.config["attention_wgmma"] == 1));
    }
}

/// The last tiles overlap, and nothing may be added to the residual stream twice.
#[test]
#[ignore = "needs Hopper's tensor cores; see docs/internals/testing.md"]
fn epilogues_on_wgmma_take_the_edges_of_their_tiles() {
    let model = json!({"model_type": "qwen2", "hidden_size": 424, "head_dim": 40, "intermediate_size": 1000});
    let in_blocks =
        json!({"model_type": "qwen2", "hidden_size": 416, "head_dim": 32, "intermediate_size": 992});
    for arguments in [
        "-p 5,67 -n 2 --batch 33",
        "-p 301 -n 0 --ubatch-size 200 --set tile_m=128,tile_n=48,parts=3",
        "-p 530 -n 0 --set tile_m=256,tile_n=144",
        "-p 200 -n 0 --set tile_m=192,tile_n=176",
        "-p 2500 -n 0 --set tile_m=64,tile_n=16",
    ] {
        let records = with_config(model.clone(), &format!("--variant tuned {arguments}")).run().passes();
        assert!(records.iter().all(|record| record.sources.contains_key("layer_epilogue.cl")));
    }
    let records =
        with_config(in_blocks, "--variant tuned --weights int4 -p 67,530 -n 2 --batch 33").run().passes();
    assert!(records.iter().all(|record| record.sources.contains_key("layer_int4.cl")));
}
