//! The whole decoder in f64, from the tokens to the last logits, for a small model.
//!
//! Attention that is far from uniform magnifies each layer's roundings in the next, so a deep model cannot be followed.

use crate::check::reference::{self, values};
use crate::check::rows;
use crate::check::stages::token;
use crate::decoder::buffers::Buffers;
use crate::model::shape::Projection;
use crate::problem::Problem;
use crate::weights::{PERIOD, Weights, widen};
use anyhow::Result;
use matrix_mul::Summation;

const MOST_LAYERS: usize = 2;
/// In a narrower model, one rounding can change which key a head attends to, and so all the logits.
const LEAST_HIDDEN: usize = 128;
const MOST_MULTIPLY_ADDS: usize = 1 << 28;
/// Of the logits' root mean square. Right kernels are off by one to three hundredths, and a model without its last layer by over a half.
pub const TOLERANCE: f64 = 0.125;

/// The last token's logits. `caches` has each layer's heads of keys and then of values, and starts with so many positions.
fn logits(weights: &Weights, mut caches: Vec<Vec<Vec<f64>>>, depth: usize, tokens: &[usize]) -> Vec<f64> {
    let shape = weights.shape;
    let mut stream: Vec<Vec<f64>> =
        tokens.iter().map(|&token| weights.embedding(token).map(widen).collect()).collect();
    let product = |matrix: &_, row: &[f64], gain: Option<&[f32]>| {
        reference::projected(matrix, row, gain, Summation::default())
    };
    for (layer, cache) in caches.iter_mut().enumerate() {
        let [qkv, output, gate_up, down] = Projection::OF_A_LAYER.map(|own| weights.matrix(own, layer));
        let (gains, terms) =
            ([2 * layer, 2 * layer + 1].map(|norm| weights.gain(norm)), weights.terms(layer));
        for (position, hidden) in (depth..).zip(&mut stream) {
            let heads =
                values(reference::rotated(shape, product(&qkv, hidden, Some(&gains[0])), &terms, position));
            let (queries, new) = heads.split_at(shape.queries());
            cache.iter_mut().zip(new.chunks(shape.head_size)).for_each(|(head, new)| head.extend(new));
            let attend = |(head, query): (usize, &[f64])| {
                let shared = head / shape.sharing();
                reference::attended(query, &cache[shared], &cache[shape.kv_heads + shared], false)
            };
            let attended = values(queries.chunks(shape.head_size).enumerate().flat_map(attend).collect());
            *hidden = values(reference::with_residual(hidden, product(&output, &attended, None)));
            let gated = values(reference::gated(product(&gate_up, hidden, Some(&gains[1]))));
            *hidden = values(reference::with_residual(hidden, product(&down, &gated, None)));
        }
    }
    values(product(
        &weights.matrix(Projection::Logits, 0),
        &stream[tokens.len() - 1],
        Some(&weights.gain(2 * shape.layers)),
    ))
}

/// As a share of the size of `expected`.
fn distance(found: &[f64], expected: &[f64]) -> f64 {
    let squared: f64 = found.iter().zip(expected).map(|(found, expected)| (found - expected).powi(2)).sum();
    (squared / expected.iter().map(|logit| logit * logit).sum::<f64>()).sqrt()
}

/// How far the last sequence's logits are from the reference's, or `None` if the model is not small.
pub fn error(problem: Problem, weights: &Weights, buffers: &Buffers) -> Result<Option<f64>> {
    let (shape, sequence) = (problem.shape, problem.sequences() - 1);
    let inputs: usize = Projection::OF_A_LAYER.iter().map(|&own| shape.sides(own)[1]).sum();
    let of_token = 2 * PERIOD * inputs + 4 * problem.context() * shape.queries();
    if shape.layers > MOST_LAYERS
        || shape.hidden < LEAST_HIDDEN
        || shape.layers * of_token > MOST_MULTIPLY_ADDS / problem.tokens
    {
        return Ok(None);
    }
    let of_layer = |cache| {
        (0..2 * shape.kv_heads)
            .map(|head| rows::read_head(problem, cache, sequence, head, problem.depth))
            .collect()
    };
    let (caches, chosen) =
        (buffers.attention.caches.iter().map(of_layer).collect::<Result<_>>()?, buffers.chosen.to_vec()?);
    let tokens: Vec<_> = (0..problem.tokens).map(|step| token(problem, &chosen, step, sequence)).collect();
    let expected = logits(weights, caches, problem.depth, &tokens);
    let found = rows::read(&buffers.logits, shape.vocabulary, &[sequence])?.remove(0);
    Ok(Some(distance(&found, &expected)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::built_in;
    use crate::model::shape::{HeadStep, Shape};
    use common::kernel::format::Format;

    fn of_tiny(heads_need: HeadStep, format: Format, layers: usize) -> Vec<f64> {
        let shape = Shape { heads_need, ..built_in::find("tiny").unwrap().shape };
        let tokens: Vec<_> = (0..40).map(|step| step * step % 251).collect();
        logits(&Weights::new(shape, format), vec![vec![Vec::new(); 2 * shape.kv_heads]; layers], 0, &tokens)
    }

    /// These are from `transformers` 5.9 in f64: its Llama, Qwen2 and Qwen3, loaded with the same weights.
    #[test]
    fn it_gives_the_logits_that_hugging_face_does() {
        for (heads_need, format, theirs) in [
            (HeadStep::Nothing, Format::Bf16, [-0.98178, 1.0179, -3.2984, -2.13459]),
            (HeadStep::Bias, Format::Int4, [0.56804, -1.90879, -0.01397, -2.35457]),
            (HeadStep::Norm, Format::Bf16, [-0.37492, 0.97345, -2.69421, -1.79244]),
        ] {
            let ours = of_tiny(heads_need, format, 2);
            assert!(
                ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() < 2e-5),
                "{:?}",
                &ours[..4]
            );
        }
    }

    #[test]
    fn a_model_without_its_last_layer_is_far_off() {
        let [short, whole] = [1, 2].map(|layers| of_tiny(HeadStep::Nothing, Format::Bf16, layers));
        assert!(distance(&short, &whole) > 4.0 * TOLERANCE);
    }
}
