//! The keys of a manifest, each with its place in the file.

use serde::Deserialize;
use std::collections::BTreeMap;
use toml::{Spanned, Value};

/// A number, or a text that is an expression, or a list of those.
pub type Any = Spanned<Value>;
pub type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub kernel: Text,
    pub file: Option<Text>,
    pub options: Option<Text>,
    pub global: Any,
    pub local: Option<Any>,
    pub bytes: Option<Any>,
    pub operations: Option<Any>,
    pub arguments: Spanned<Vec<Spanned<Argument>>>,
    #[serde(default)]
    pub restrictions: Vec<Text>,
    #[serde(default)]
    pub sizes: BTreeMap<String, Any>,
    #[serde(default)]
    pub knobs: BTreeMap<String, Any>,
    pub reference: Option<Reference>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    In,
    Out,
    Both,
    Local,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Argument {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: Text,
    pub access: Option<Access>,
    pub length: Option<Any>,
    pub value: Option<Any>,
    pub range: Option<Any>,
    pub file: Option<Text>,
    pub expected: Option<Text>,
    pub tolerance: Option<Spanned<f64>>,
    pub scale: Option<Spanned<f64>>,
    #[serde(default)]
    pub partial: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    pub file: Text,
    pub kernel: Option<Text>,
    pub options: Option<Text>,
    pub global: Option<Any>,
    pub local: Option<Any>,
    pub tolerance: Option<Spanned<f64>>,
}
