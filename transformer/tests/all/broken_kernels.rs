//! The checks catch each way for a decoder to be wrong.

use crate::{TRANSFORMER, with_config};
use common::serde_json::json;
use common::testing::faults::Fault;
use common::testing::faults::Kind::*;

const PLAIN: &str = "--model tiny -p 0 -n 4 -d 9 -r 3 --variant baseline";
const PLAIN_PROMPT: &str = "--model tiny -p 40 -n 0 -r 1 --variant baseline";
const FUSED: &str = "--model tiny -p 0 -n 4 -d 9 -r 1 --variant tuned --kernel-shape cpu";
const CPU: &str = "--model tiny --attention-only -p 40 -n 0 -r 1 --variant tuned --kernel-shape cpu";
const GPU: &str = "--model tiny --attention-only -p 40 -n 0 -r 1 --variant tuned --kernel-shape gpu";
/// Among so many keys, few get any weight to speak of.
const DEEP: &str = "--model tiny --attention-only -p 0 -n 1 -d 30000 -r 1 --variant tuned --kernel-shape cpu";
const SLOW_ATTENTION: &str = "--model tiny --attention-only -p 0 -n 1 -d 999 -r 3 --variant baseline";
const MASK: &str = "min((position) + ((task).first_row + (row)) / SHARING + 1, (task).end_key)";
const GATE: &str = "gated[i] = bf16_of(";
const ADD: &str = "hidden[i] = bf16_of(entry(hidden, i) + entry(product, i));";
const CHOOSE: &str = "if (id > 0) return;";
const CHOSEN: &str = "chosen[(size_t)(position - DEPTH + TOKENS - 1) * SEQUENCES + get_group_id(0)]";

#[rustfmt::skip]
const FAULTS: &[Fault] = &[
    // No causal mask.
    (Gross, PLAIN_PROMPT, "baseline.cl", &[("seen = position + row % TOKENS + 1", "seen = position + TOKENS")]),
    (Gross, CPU, "tasks.cl", &[(MASK, "(task).end_key")]),
    (Gross, GPU, "attention_gpu.cl", &[("? first_seeing : 4", "? 0 : 4")]),
    // A sliding window.
    (Gross, GPU, "attention_gpu.cl", &[("key < task.end_key ?", "key < task.end_key && first_seeing > -32 * SHARING ?")]),
    // A wrong head for a group.
    (Gross, PLAIN, "baseline.cl", &[("head / SHARING", "head % KV_HEADS")]),
    (Gross, CPU, "tasks.cl", &[("task.kv_head * SHARING + own % SHARING", "own % SHARING * KV_HEADS + task.kv_head")]),
    // No rotation, and that of another position.
    (Gross, PLAIN, "baseline.cl", &[("pair = (float2)(pair.x * turn.x", "if (0) pair = (float2)(pair.x * turn.x")]),
    (Gross, FUSED, "epilogues.cl", &[("(size_t)(position + row % TOKENS - DEPTH) * HEAD_CHUNKS", "0")]),
    // A stale cache: the second token's keys and values never reach it, or attention does not see the newest.
    (Gross, FUSED, "epilogues.cl", &[("else cache[", "else if (position != DEPTH + 2) cache[")]),
    (Gross, PLAIN, "baseline.cl", &[("seen = position + row % TOKENS + 1", "seen = position + row % TOKENS")]),
    // A skipped layer: only the second layer's gains start in this order.
    (Gross, FUSED, "epilogues.cl", &[("widen_chunk(fetched.stream) + sums", "widen_chunk(fetched.stream) + (gain[0].s0 < gain[0].s1 ? 0 : sums)")]),
    // A token that does not wait for the one before.
    (Gross, PLAIN, "ends.cl", &[("GENERATES && position > DEPTH", "0")]),
    (Gross, PLAIN, "ends.cl", &[("chunk < chunks; chunk += ROW_GROUP) {\n        const float8 eight", "chunk < chunks / 8; chunk += ROW_GROUP) {\n        const float8 eight")]),
    (Gross, FUSED, "epilogues.cl", &[("sums * inverse_rms(row_squares, HIDDEN);", "sums;")]),
    // A key left out, and a window that leaves out only the oldest.
    (HiddenTerm, DEEP, "attention_cpu_few.cl", &[("if (first + key >= end)", "if (first + key >= end || first + key == 12345)")]),
    (HiddenTerm, DEEP, "attention_cpu_few.cl", &[("if (first + key >= end)", "if (first + key >= end || first + key + 30000 <= position)")]),
    // A softmax that overflows, though only on scores that the timed input never has.
    (HiddenTerm, PLAIN, "baseline.cl", &[("keys + key * HEAD_SIZE) - largest)", "keys + key * HEAD_SIZE))")]),
    (HiddenTerm, GPU, "attention_gpu.cl", &[("largest = best, total *= earlier;", "largest = 0;"), ("EXP2(4, largest - best)", "1")]),
    // Seven bits where bf16 has eight, in a product's input and in the cache.
    (LowerPrecision, FUSED, "epilogues.cl", &[("narrow_chunk(widen_chunk(updated) * fetched.factors)", "narrow_chunk(widen_chunk(updated) * fetched.factors) + 0x80008 & 0xfff0fff0")]),
    (LowerPrecision, GPU, "attention_gpu.cl", &[("widen_chunk(values[min(first + key, task.end_key - 1) * HEAD_CHUNKS])", "widen_chunk(values[min(first + key, task.end_key - 1) * HEAD_CHUNKS] & 0xfffefffe)")]),
    (DoneOnce, PLAIN, "ends.cl", &[(CHOOSE, "if (id > 0 || chosen[position - DEPTH] != UINT_MAX) return;")]),
    // It takes a second pass over the keys only where the output is not there yet.
    (Shortcut, SLOW_ATTENTION, "baseline.cl", &[("float8 sums = 0;", "float8 sums = 0; for (size_t key = 0; attended[chunk].x == UINT_MAX && key < 9 * seen; key++) largest = fmax(largest, score(query, keys + key % seen * HEAD_SIZE));")]),
    (WrongSometimes, PLAIN, "ends.cl", &[(CHOSEN, "token += chosen[position - DEPTH] == UINT_MAX; chosen[position - DEPTH]")]),
    // One number of one token.
    (OutsideSample, PLAIN_PROMPT, "baseline.cl", &[(GATE, "gated[i] = i == 23 * INNER + 77 ? 0x4000 : bf16_of(")]),
    // The second pass of four is not checked by stages, but the later ones read its keys and values.
    (OutsideSample, "--model tiny -p 0 -n 5 -r 1 --variant baseline", "baseline.cl", &[("to[0] = bf16_of(pair.x)", "to[0] = bf16_of(position == 1 ? 0 : pair.x)")]),
    (BeforeBuffer, PLAIN, "baseline.cl", &[(ADD, "hidden[i] = bf16_of(entry(hidden, i) + entry(product, i)), hidden[-1] = 0;")]),
    (PastBuffer, PLAIN, "baseline.cl", &[(GATE, "gated[INNER] = 0, gated[i] = bf16_of(")]),
    (ChangedInput, PLAIN, "baseline.cl", &[("to[0] = bf16_of(pair.x)", "cache[0] = 0, to[0] = bf16_of(pair.x)")]),
    (ChangedInput, PLAIN, "baseline.cl", &[("to[0] = bf16_of(pair.x)", "((global float *)terms)[0] = 1, to[0] = bf16_of(pair.x)")]),
];

common::faults!(TRANSFORMER, FAULTS);

const WGMMA: &str = "--attention-only -p 700 -n 0 -r 1 --variant tuned";
const WGMMA_DEEP: &str = "--attention-only -p 0 -n 1 -d 9000 -r 1 --variant tuned";

#[rustfmt::skip]
const ON_TENSOR_CORES: &[Fault] = &[
    // A mask that shows one key too many.
    (Gross, WGMMA, "warp_softmax.cl", &[("8 * eight + e >= seen", "8 * eight + e > seen")]),
    (Gross, WGMMA, "attention_wgmma.cl", &[("rescale(&softmax, sums);", "")]),
    // One value among thousands is not copied.
    (HiddenTerm, WGMMA_DEEP, "attention_wgmma.cl", &[("(int)(turn * stride) < left)", "(int)(turn * stride) < left && !(count % 2 && first + first_row + turn * stride == 4321))")]),
    (HiddenTerm, WGMMA, "warp_softmax.cl", &[("best = fmax(best * SCORE_SCALE, softmax->largest[lower]);", "best = 0;")]),
    (LowerPrecision, WGMMA, "warp_softmax.cl", &[("pair_of(two[0] * inverse, two[1] * inverse)", "pair_of(two[0] * inverse, two[1] * inverse) & 0xfff8fff8")]),
    (Gross, "--layers 1 -p 300 -n 0 -r 1 --variant tuned", "epilogues.cl", &[("sums * inverse_rms(row_squares, HIDDEN);", "sums;")]),
];

common::faults_on_hopper!(TRANSFORMER, ON_TENSOR_CORES);

#[test]
fn one_blocks_ignored_scale_is_caught() {
    let of_cpu = include_str!("../../../matrix-mul/kernels/cpu_int4/int4_cpu.cl");
    let of_gpu = include_str!("../../../matrix-mul/kernels/gemv/gemv.cl");
    // Each takes the scale of the block before.
    for (shape, file, source, from, to) in [
        (
            "cpu",
            "int4_cpu.cl",
            of_cpu,
            "scales[v] + block * INT4_TILE)",
            "scales[v] + (block - (block == 77)) * INT4_TILE)",
        ),
        (
            "gpu",
            "gemv.cl",
            of_gpu,
            "SCALE_INDEX(first_row, chunk / 4,",
            "SCALE_INDEX(first_row, chunk / 4 - (chunk / 4 == 77),",
        ),
    ] {
        let arguments = format!("--weights int4 -p 0 -n 1 --variant tuned --kernel-shape {shape}");
        let run = with_config(json!({"intermediate_size": 14336, "num_hidden_layers": 1}), &arguments);
        std::fs::write(run.path(file), source).unwrap();
        let outcome = run.mutate(file, from, to).run();
        outcome.is_caught();
        assert!(outcome.stderr.contains("the stream after the feed-forward layer"), "{outcome}");
    }
}
