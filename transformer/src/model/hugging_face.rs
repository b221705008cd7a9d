//! A model from its `config.json`, as Hugging Face's `transformers` writes that.

use crate::model::built_in;
use crate::model::shape::HeadStep::{self, Bias, Norm, Nothing};
use crate::model::shape::{Model, Shape};
use anyhow::{Context, Result, bail, ensure};
use common::base::input::{self, MEGABYTE};
use common::base::text::{abridged, printable};
use common::serde_json::{self, Map, Value};
use std::path::Path;

const MORE_NORMS: &str = "two more norms in each layer";

/// Each `model_type` whose layers do the work of ours, with the little that ours leave out.
const KINDS: [(&str, HeadStep, Option<&str>); 20] = [
    ("llama", Nothing, None),
    ("mistral", Nothing, None),
    ("ministral", Nothing, None),
    ("ministral3", Nothing, None),
    ("phi3", Nothing, None),
    ("granite", Nothing, None),
    ("smollm3", Nothing, None),
    ("internlm2", Nothing, None),
    ("internlm3", Nothing, None),
    ("minicpm", Nothing, None),
    ("olmo", Nothing, None),
    ("stablelm", Nothing, None),
    ("gemma", Nothing, None),
    ("qwen2", Bias, None),
    ("glm", Bias, None),
    ("qwen3", Norm, None),
    ("olmo2", Norm, None),
    ("glm4", Bias, Some(MORE_NORMS)),
    ("gemma2", Nothing, Some("two more norms in each layer, and a cap on the scores")),
    ("gemma3_text", Norm, Some(MORE_NORMS)),
];

/// A model that also sees images nests the rest, and Gemma 3 then leaves these out.
const GEMMA_3_DEFAULTS: [(&str, u64); 4] =
    [("num_attention_heads", 8), ("num_key_value_heads", 4), ("head_dim", 256), ("vocab_size", 262_208)];
const EXPERTS: [&str; 4] = ["num_local_experts", "num_experts", "n_routed_experts", "moe_num_experts"];
const LARGEST_HEAD: usize = 256;

struct Settings(Map<String, Value>);

impl Settings {
    fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key).filter(|value| !value.is_null())
    }

    fn optional(&self, key: &str, most: u64) -> Result<Option<usize>> {
        let number = |value: &Value| {
            let whole = value.as_f64().filter(|own| own.fract() == 0.0 && (1.0..=most as f64).contains(own));
            let told = || {
                format!(
                    "its {key} is {}; write a whole number from 1 to {most}",
                    abridged(&value.to_string())
                )
            };
            whole.map(|own| own as usize).with_context(told)
        };
        self.get(key).map(number).transpose()
    }

    fn number(&self, key: &str, most: u64) -> Result<usize> {
        self.optional(key, most)?
            .with_context(|| format!("it has no {key}; add that, or take the file as it is published"))
    }

    fn switch(&self, key: &str) -> Option<bool> {
        self.get(key)?.as_bool()
    }

    /// Refuses, by its name, a kind whose work is not ours.
    fn kind(&self) -> Result<(&'static str, HeadStep, Option<&'static str>)> {
        let name = self.get("model_type").and_then(Value::as_str);
        let name =
            name.context("it has no model_type; give the config.json that lies beside the model's weights")?;
        let shown = printable(&abridged(name));
        if EXPERTS.iter().any(|key| self.get(key).and_then(Value::as_u64).is_some_and(|count| count > 1)) {
            bail!("{shown} is a mixture of experts, which transformer cannot run; choose a dense model");
        }
        KINDS.into_iter().find(|kind| kind.0 == name).with_context(|| {
            let known = KINDS.map(|kind| kind.0).join(", ");
            format!("transformer cannot run a model of the type {shown}; choose a dense decoder of one of these types: {known}")
        })
    }

    fn shape(&self, heads_need: HeadStep) -> Result<Shape> {
        let (hidden, heads) =
            (self.number("hidden_size", 1 << 16)?, self.number("num_attention_heads", 1024)?);
        let has_bias = ["attention_bias", "use_qkv_bias"].iter().any(|key| self.switch(key) == Some(true));
        let shape = Shape {
            layers: self.number("num_hidden_layers", 1024)?,
            hidden,
            inner: self.number("intermediate_size", 1 << 18)?,
            heads,
            kv_heads: self.optional("num_key_value_heads", 1024)?.unwrap_or(heads),
            head_size: self.optional("head_dim", 1 << 16)?.unwrap_or(hidden / heads),
            // Rows of logits are whole chunks, as servers pad them.
            vocabulary: self.number("vocab_size", 1 << 20)?.next_multiple_of(8),
            heads_need: if has_bias && heads_need == Nothing { Bias } else { heads_need },
        };
        let Shape { inner, kv_heads, head_size, .. } = shape;
        ensure!(
            heads.is_multiple_of(kv_heads),
            "its {heads} heads cannot share {kv_heads} heads of keys evenly; check num_key_value_heads"
        );
        ensure!(
            (8..=LARGEST_HEAD).contains(&head_size)
                && [head_size, hidden, inner].iter().all(|size| size.is_multiple_of(8)),
            "its head_dim, hidden_size and intermediate_size are {head_size}, {hidden} and {inner}; transformer needs multiples \
             of 8, and heads of at most {LARGEST_HEAD}"
        );
        Ok(shape)
    }

    fn model(&self) -> Result<Model> {
        let (kind, heads_need, left_out) = self.kind()?;
        let slides = self.switch("use_sliding_window").unwrap_or(!kind.starts_with("qwen"));
        let model = Model {
            name: String::new(),
            shape: self.shape(heads_need)?,
            ties_embedding: self.switch("tie_word_embeddings").unwrap_or(kind.starts_with("gemma")),
            window: if slides { self.optional("sliding_window", u32::MAX.into())? } else { None },
            left_out,
        };
        // The name goes by the shape and not by the path, so that results from any machine match.
        let twin = built_in::all().find(|own| own.shape == model.shape && left_out.is_none());
        let size = match model.parameters() as f64 {
            count @ ..1e9 => format!("{:.0}m", (count / 1e6).ceil()),
            count => format!("{:.1}b", count / 1e9),
        };
        Ok(Model {
            name: twin.map_or(format!("{}-{size}", kind.trim_end_matches("_text")), |own| own.name),
            ..model
        })
    }
}

pub fn parse(text: &str) -> Result<Model> {
    let mut outer: Map<String, Value> = serde_json::from_str(text).map_err(|error| {
        anyhow::anyhow!(
            "it is not a JSON object ({error}); correct it, or download the raw config.json again"
        )
    })?;
    if let Some(Value::Object(inner)) = outer.remove("text_config") {
        outer.extend(inner);
    }
    if outer.get("model_type").is_some_and(|kind| kind == "gemma3_text") {
        GEMMA_3_DEFAULTS.into_iter().for_each(|(key, value)| _ = outer.entry(key).or_insert(value.into()));
    }
    Settings(outer).model()
}

/// Takes the file, or the folder that holds it.
pub fn read(path: &Path) -> Result<Model> {
    let is_weights = path.extension().is_some_and(|ending| ending == "gguf" || ending == "safetensors");
    ensure!(
        !is_weights,
        "{} holds weights, which transformer does not read; give the model's config.json",
        path.display()
    );
    let path = if path.is_dir() { path.join("config.json") } else { path.to_owned() };
    let model = input::bytes(&path, MEGABYTE).and_then(|bytes| parse(&input::decode(&bytes)));
    model.with_context(|| format!("cannot use {}", path.display()))
}
