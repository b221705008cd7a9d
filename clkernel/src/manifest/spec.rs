//! A manifest that has been read, before its sizes and knobs have values.

use crate::manifest::Declaration;
use crate::manifest::expression::{Expression, Locate, Place, Scope};
use crate::manifest::pipeline::{Pipeline, Reader, missing};
use crate::manifest::syntax::{self, Any, Text};
use crate::manifest::tolerance::Tolerance;
use anyhow::{Context, Result, bail};
use common::base::input::{self, MEGABYTE};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub struct Knob {
    pub name: String,
    /// As listed. The first is the default.
    pub values: Vec<usize>,
}

#[derive(Default)]
pub struct Sizes {
    /// Those that no knob changes, which alone are a result's parameters.
    pub fixed: BTreeMap<String, i64>,
    /// With those in it.
    pub scope: Scope,
    /// The others, in order.
    pub of_knobs: Vec<(String, Expression)>,
}

pub struct Spec {
    /// What its results are called.
    pub name: String,
    pub text: String,
    pub folder: PathBuf,
    pub pipeline: Pipeline,
    pub reference: Option<Pipeline>,
    pub arguments: Vec<Declaration>,
    pub arguments_place: Place,
    pub sizes: Sizes,
    pub knobs: Vec<Knob>,
    pub restrictions: Vec<Expression>,
    pub bytes: Option<Expression>,
    pub operations: Option<Expression>,
}

fn in_order(table: &BTreeMap<String, Any>) -> Vec<(&String, &Any)> {
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(_, value)| value.span().start);
    entries
}

/// `--set` takes names in any letter case, so they must differ in more than that.
fn check_names(written: &syntax::Manifest, locate: Locate) -> Result<()> {
    let all: Vec<_> = in_order(&written.sizes).into_iter().chain(in_order(&written.knobs)).collect();
    for (index, &(name, value)) in all.iter().enumerate() {
        let (place, is_knob) = (locate(value.span()), index >= written.sizes.len());
        let is_word = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
            && name.starts_with(|first: char| !first.is_ascii_digit());
        place.require(is_word, || format!("{name:?} cannot be a macro's name; use letters, digits and _"))?;
        let clashes = |(earlier, &(other, _)): (usize, &(&String, _))| {
            other == name || (is_knob && earlier >= written.sizes.len() && other.eq_ignore_ascii_case(name))
        };
        place.require(!all[..index].iter().enumerate().any(clashes), || {
            format!("the name {name} is taken; choose another")
        })?;
    }
    Ok(())
}

/// Each may use the knobs, and those above it.
fn sizes(written: &syntax::Manifest, given: &[(String, i64)], locate: Locate) -> Result<Sizes> {
    if let Some((name, _)) = given.iter().find(|(name, _)| !written.sizes.contains_key(name)) {
        let known: Vec<_> = written.sizes.keys().map(String::as_str).collect();
        bail!("--size knows no {name:?}; the manifest's sizes are [{}]", known.join(", "));
    }
    let mut sizes = Sizes::default();
    for (name, value) in in_order(&written.sizes) {
        let expression = Expression::new(value.get_ref(), locate(value.span()))?;
        let varies =
            |used: &str| written.knobs.contains_key(used) || sizes.of_knobs.iter().any(|own| own.0 == used);
        let value = match given.iter().rfind(|(own, _)| own == name) {
            Some(&(_, value)) => value,
            None if expression.uses(varies) => {
                sizes.of_knobs.push((name.clone(), expression));
                continue;
            }
            None => expression.whole(&sizes.scope)?,
        };
        sizes.scope.set(name, value);
        sizes.fixed.insert(name.clone(), value);
    }
    Ok(sizes)
}

fn knob(name: &str, listed: &Any, scope: &Scope, locate: Locate) -> Result<Knob> {
    let (place, mut values) = (locate(listed.span()), Vec::new());
    for value in Expression::list(listed.get_ref(), &place)? {
        let value = value.at_least(0, scope)?;
        values.extend((!values.contains(&value)).then_some(value));
    }
    place.require(!values.is_empty(), || format!("{name} has no values; list some, as in [8, 16, 32]"))?;
    Ok(Knob { name: name.into(), values })
}

/// A single kernel's arguments, or a pipeline's buffers.
fn declared<'a>(written: &'a syntax::Manifest, locate: Locate) -> Result<&'a syntax::List<syntax::Argument>> {
    let (own, other, key, cure) = match written.stages {
        Some(_) => {
            (&written.buffers, &written.arguments, "buffers", "with stages, this list is called buffers")
        }
        None => (
            &written.arguments,
            &written.buffers,
            "arguments",
            "buffers are for stages; for one kernel, call this list arguments",
        ),
    };
    other.iter().try_for_each(|other| Err(locate(other.span()).error(cure)))?;
    let own = own.as_ref().ok_or_else(|| missing(key, locate))?;
    let all = own.get_ref();
    for (index, later) in all.iter().enumerate().filter(|_| written.stages.is_some()) {
        let name = &later.get_ref().name;
        let is_new = all[..index].iter().all(|earlier| earlier.get_ref().name != *name);
        locate(later.span()).require(is_new, || format!("the name {name} is taken; choose another"))?;
    }
    Ok(own)
}

impl Spec {
    /// `given` are the sizes of the command line.
    pub fn read(path: &Path, given: &[(String, i64)]) -> Result<Self> {
        if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("cl")) {
            bail!(
                "{0} is a kernel, and not its manifest; start one with clkernel --init {0}",
                path.display()
            );
        }
        let text =
            input::plain_file(path, MEGABYTE).with_context(|| format!("cannot use {}", path.display()))?;
        let file: std::sync::Arc<str> = path.display().to_string().into();
        let locate = &|span: Range<usize>| Place {
            file: file.clone(),
            line: 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count(),
        };
        let written: syntax::Manifest = toml::from_str(&text).map_err(|error| {
            let cure = if error.message().starts_with("missing") {
                "; the manifest's own keys come before its first [table]"
            } else {
                ""
            };
            locate(error.span().unwrap_or_default()).error(format!("{}{cure}", error.message().trim()))
        })?;
        check_names(&written, locate)?;
        let (sizes, declared) = (sizes(&written, given, locate)?, declared(&written, locate)?);
        let names: Vec<_> = declared.get_ref().iter().map(|own| own.get_ref().name.as_str()).collect();
        let reader = Reader { manifest: path, names: &names, locate };
        let pipeline = reader.timed(&written)?;
        let reference = written.reference.as_ref().map(|own| reader.reference(own, &pipeline)).transpose()?;
        let (folder, tolerance) =
            (path.with_file_name(""), written.reference.as_ref().and_then(|own| own.tolerance.as_ref()));
        let tolerance =
            tolerance.map(|any| Tolerance::new(any.get_ref(), &locate(any.span()))).transpose()?;
        let declare = |argument| Declaration::new(argument, &names, tolerance, &folder, locate);
        let expression = |any: &Any| Expression::new(any.get_ref(), locate(any.span()));
        let restriction = |text: &Text| Expression::new(&text.get_ref().as_str().into(), locate(text.span()));
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let spec = Self {
            name: match written.kernel.as_ref().map(Text::get_ref) {
                Some(kernel) if *kernel != stem => format!("{stem}/{kernel}"),
                _ => stem.into(),
            },
            arguments: declared.get_ref().iter().map(declare).collect::<Result<_>>()?,
            arguments_place: locate(declared.span()),
            knobs: in_order(&written.knobs)
                .into_iter()
                .map(|(name, listed)| knob(name, listed, &sizes.scope, locate))
                .collect::<Result<_>>()?,
            restrictions: written.restrictions.iter().map(restriction).collect::<Result<_>>()?,
            bytes: written.bytes.as_ref().map(expression).transpose()?,
            operations: written.operations.as_ref().map(expression).transpose()?,
            text: text.clone(),
            folder,
            pipeline,
            reference,
            sizes,
        };
        spec.check_answers().map(|()| spec)
    }

    /// Whether anything says what the outputs must be.
    pub fn has_answers(&self) -> bool {
        self.reference.is_some() || self.arguments.iter().any(|argument| argument.expected.is_some())
    }

    fn check_answers(&self) -> Result<()> {
        let mut outputs = self.arguments.iter().filter(|argument| argument.is_output());
        self.arguments_place.require(
            !self.has_answers() || outputs.clone().count() > 0,
            || "no argument is out or both, so there is nothing to check; change the access of one",
        )?;
        let has_files = outputs.clone().any(|output| output.expected.is_some());
        match outputs.find(|output| has_files && self.reference.is_none() && output.expected.is_none()) {
            Some(output) => Err(output.place.error(format!(
                "nothing checks {}; give it an expected file too, or add a [reference]",
                output.name
            ))),
            None => Ok(()),
        }
    }
}
