//! The shapes that have names, from their makers' `config.json`.

use crate::model::shape::HeadStep::{self, Bias, Norm, Nothing};
use crate::model::shape::{Model, Shape};

pub const DEFAULT: &str = "llama-3-8b";

/// The numbers are in the order of `Shape`'s fields. The last entry says whether the embedding is tied.
const MODELS: [(&str, [usize; 7], HeadStep, bool); 11] = [
    ("llama-3.2-1b", [16, 2048, 8192, 32, 8, 64, 128_256], Nothing, true),
    ("llama-3.2-3b", [28, 3072, 8192, 24, 8, 128, 128_256], Nothing, true),
    ("qwen3-4b", [36, 2560, 9728, 32, 8, 128, 151_936], Norm, true),
    ("llama-2-7b", [32, 4096, 11_008, 32, 32, 128, 32_000], Nothing, false),
    ("mistral-7b", [32, 4096, 14_336, 32, 8, 128, 32_768], Nothing, false),
    ("qwen2.5-7b", [28, 3584, 18_944, 28, 4, 128, 152_064], Bias, false),
    (DEFAULT, [32, 4096, 14_336, 32, 8, 128, 128_256], Nothing, false),
    ("phi-4-14b", [40, 5120, 17_920, 40, 10, 128, 100_352], Nothing, false),
    ("qwen3-32b", [64, 5120, 25_600, 64, 8, 128, 151_936], Norm, false),
    ("llama-3-70b", [80, 8192, 28_672, 64, 8, 128, 128_256], Nothing, false),
    // No real model: it is for trying kernels.
    ("tiny", [2, 160, 288, 6, 2, 32, 504], Nothing, false),
];

pub fn all() -> impl Iterator<Item = Model> {
    MODELS.into_iter().map(|(name, numbers, heads_need, ties_embedding)| {
        let [layers, hidden, inner, heads, kv_heads, head_size, vocabulary] = numbers;
        let shape = Shape { layers, hidden, inner, heads, kv_heads, head_size, vocabulary, heads_need };
        Model { name: name.into(), shape, ties_embedding, window: None, left_out: None }
    })
}

/// Letter case and punctuation do not matter.
pub fn find(name: &str) -> Option<Model> {
    let letters = |text: &str| text.to_lowercase().replace(|own: char| !own.is_alphanumeric(), "");
    all().find(|model| letters(&model.name) == letters(name))
}

pub fn names() -> String {
    MODELS.map(|model| model.0).join(", ")
}

#[test]
fn each_has_the_parameters_that_its_maker_gives() {
    let billions = [1.24, 3.21, 4.02, 6.74, 7.25, 7.62, 8.03, 14.66, 32.76, 70.55];
    for (model, billions) in all().zip(billions) {
        assert!((model.parameters() as f64 / 1e9 - billions).abs() < 0.007, "{}", model.name);
    }
}
