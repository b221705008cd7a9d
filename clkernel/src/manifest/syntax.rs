//! The keys of a manifest, each with its place in the file.

use common::cl::image::{Addressing, Filter};
use serde::Deserialize;
use std::collections::BTreeMap;
use toml::{Spanned, Value};

/// A number, or a text that is an expression, or a list of those.
pub type Any = Spanned<Value>;
pub type Text = Spanned<String>;
pub type List<T> = Spanned<Vec<Spanned<T>>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub kernel: Option<Text>,
    pub file: Option<Text>,
    pub options: Option<Text>,
    pub global: Option<Any>,
    pub local: Option<Any>,
    pub offset: Option<Any>,
    pub bytes: Option<Any>,
    pub operations: Option<Any>,
    pub arguments: Option<List<Argument>>,
    pub buffers: Option<List<Argument>>,
    pub stages: Option<List<Stage>>,
    #[serde(default)]
    pub restrictions: Vec<Text>,
    #[serde(default)]
    pub sizes: BTreeMap<String, Any>,
    #[serde(default)]
    pub knobs: BTreeMap<String, Any>,
    pub reference: Option<Reference>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    pub kernel: Option<Text>,
    pub file: Option<Text>,
    pub global: Option<Any>,
    pub local: Option<Any>,
    pub offset: Option<Any>,
    pub arguments: Option<Any>,
    pub stages: Option<List<Stage>>,
    pub repeat: Option<Any>,
    pub index: Option<Text>,
    pub swap: Option<Any>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    In,
    Out,
    Both,
    Scratch,
    Local,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Distribution {
    Uniform,
    Normal,
    Sorted,
    Offsets,
    Permutation,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Argument {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: Text,
    pub access: Option<Access>,
    pub length: Option<Any>,
    pub file: Option<Text>,
    pub copy_of: Option<Text>,
    pub expected: Option<Text>,
    pub order: Option<Text>,
    pub count: Option<Text>,
    pub image: Option<Any>,
    #[serde(default)]
    pub normalized: bool,
    pub addressing: Option<Addressing>,
    pub filter: Option<Filter>,
    #[serde(default)]
    pub fields: Vec<Spanned<Field>>,
    value: Option<Any>,
    range: Option<Any>,
    distribution: Option<Distribution>,
    mean: Option<Any>,
    deviation: Option<Any>,
    tolerance: Option<Any>,
    scale: Option<Spanned<f64>>,
    #[serde(default)]
    partial: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Field {
    pub name: String,
    pub value: Option<Any>,
    pub range: Option<Any>,
    pub distribution: Option<Distribution>,
    pub mean: Option<Any>,
    pub deviation: Option<Any>,
    pub tolerance: Option<Any>,
    pub scale: Option<Spanned<f64>>,
    #[serde(default)]
    pub partial: bool,
}

impl Argument {
    /// The keys that it shares with a field. Flattening them would lose their places.
    pub fn as_field(&self) -> Field {
        Field {
            name: String::new(),
            value: self.value.clone(),
            range: self.range.clone(),
            distribution: self.distribution,
            mean: self.mean.clone(),
            deviation: self.deviation.clone(),
            tolerance: self.tolerance.clone(),
            scale: self.scale.clone(),
            partial: self.partial,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    pub file: Text,
    pub kernel: Option<Text>,
    pub options: Option<Text>,
    pub global: Option<Any>,
    pub local: Option<Any>,
    pub offset: Option<Any>,
    pub stages: Option<List<Stage>>,
    pub tolerance: Option<Any>,
}
