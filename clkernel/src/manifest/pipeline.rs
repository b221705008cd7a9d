//! Kernels in a row, as a manifest declares them. A manifest with one kernel is a pipeline of one stage.

use crate::manifest::declaration::position;
use crate::manifest::expression::{Expression, Locate, Place};
use crate::manifest::syntax::{self, Any, List, Text};
use anyhow::Result;
use common::output::atomic;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct File {
    pub path: PathBuf,
    pub place: Place,
}

/// What a kernel's parameters get.
#[derive(Clone)]
pub enum Operands {
    /// The manifest's arguments, in order.
    All,
    /// Whatever has each parameter's name.
    ByName,
    /// Each is a buffer's name or an expression.
    Listed(Vec<Expression>),
}

#[derive(Clone)]
pub struct Kernel {
    pub name: String,
    pub place: Place,
    /// Among the pipeline's files.
    pub file: usize,
    pub global: Vec<Expression>,
    pub local: Vec<Expression>,
    pub offset: Vec<Expression>,
    pub operands: Operands,
}

#[derive(Clone)]
pub enum Body {
    /// Among the pipeline's kernels.
    Kernel(usize),
    Stages(Vec<Stage>),
}

#[derive(Clone)]
pub struct Stage {
    pub place: Place,
    pub body: Body,
    pub repeat: Option<Expression>,
    pub index: Option<String>,
    /// The buffers that exchange their names after each repeat.
    pub swaps: Vec<[usize; 2]>,
}

#[derive(Clone)]
pub struct Pipeline {
    pub files: Vec<File>,
    pub options: Option<(String, Place)>,
    pub kernels: Vec<Kernel>,
    pub stages: Vec<Stage>,
}

pub(super) struct Reader<'a> {
    pub manifest: &'a Path,
    /// Those of the buffers.
    pub names: &'a [&'a str],
    pub locate: Locate<'a>,
}

impl Reader<'_> {
    fn placed(&self, text: &Text) -> (String, Place) {
        (text.get_ref().clone(), (self.locate)(text.span()))
    }

    fn file(&self, name: &Text) -> File {
        File { path: self.manifest.with_file_name(name.get_ref()), place: (self.locate)(name.span()) }
    }

    fn sides(&self, given: &Option<Any>) -> Result<Vec<Expression>> {
        let Some(given) = given else { return Ok(Vec::new()) };
        let place = (self.locate)(given.span());
        let sides = Expression::list(given.get_ref(), &place)?;
        place.require((1..=3).contains(&sides.len()), || "a launch has one to three sides").map(|()| sides)
    }

    /// One pair of names, or a list of pairs.
    fn swaps(&self, given: &Any) -> Result<Vec<[usize; 2]>> {
        let (place, value) = ((self.locate)(given.span()), given.get_ref());
        let pairs = value.as_array().filter(|all| all.first().is_some_and(|first| first.is_array()));
        let pair = |pair: &toml::Value| match pair.as_array().map(Vec::as_slice) {
            Some([toml::Value::String(first), toml::Value::String(second)]) if first != second => {
                Ok([position(self.names, first, &place)?, position(self.names, second, &place)?])
            }
            _ => Err(place.error("a swap names two buffers, as in [\"from\", \"to\"], or lists such pairs")),
        };
        pairs.map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(pair).collect()
    }

    fn kernel(&self, name: &Text, written: &syntax::Stage, file: usize) -> Result<Kernel> {
        let (name, place) = self.placed(name);
        place.require(written.global.is_some(), || {
            format!("{name} needs a global, the count of its work-items")
        })?;
        let listed =
            written.arguments.as_ref().map(|any| Expression::list(any.get_ref(), &(self.locate)(any.span())));
        Ok(Kernel {
            global: self.sides(&written.global)?,
            local: self.sides(&written.local)?,
            offset: self.sides(&written.offset)?,
            operands: listed.transpose()?.map_or(Operands::ByName, Operands::Listed),
            name,
            place,
            file,
        })
    }

    /// Adds their kernels and files to `pipeline`. `file` is for those that name none.
    fn stages(
        &self,
        written: &List<syntax::Stage>,
        file: &File,
        pipeline: &mut Pipeline,
    ) -> Result<Vec<Stage>> {
        (self.locate)(written.span())
            .require(!written.get_ref().is_empty(), || "there are no stages; list one or more")?;
        let mut stages = Vec::new();
        for own in written.get_ref() {
            let (place, own) = ((self.locate)(own.span()), own.get_ref());
            let file = own.file.as_ref().map_or(file.clone(), |name| self.file(name));
            let is_launched =
                [&own.global, &own.local, &own.offset, &own.arguments].iter().any(|key| key.is_some());
            let body = match (&own.kernel, &own.stages) {
                (Some(name), None) => {
                    let known = pipeline.files.iter().position(|known| known.path == file.path);
                    pipeline.kernels.push(self.kernel(name, own, known.unwrap_or(pipeline.files.len()))?);
                    pipeline.files.extend(known.is_none().then_some(file));
                    Body::Kernel(pipeline.kernels.len() - 1)
                }
                (None, Some(inner)) if !is_launched => Body::Stages(self.stages(inner, &file, pipeline)?),
                _ => {
                    return Err(place.error(
                        "a stage has either a kernel with its launch and arguments, or stages of its own",
                    ));
                }
            };
            place.require(
                own.index.is_none() || own.repeat.is_some(),
                || "an index counts repeats; add a repeat",
            )?;
            stages.push(Stage {
                repeat: own
                    .repeat
                    .as_ref()
                    .map(|any| Expression::new(any.get_ref(), (self.locate)(any.span())))
                    .transpose()?,
                index: own.index.as_ref().map(|name| name.get_ref().clone()),
                swaps: own.swap.as_ref().map_or(Ok(Vec::new()), |given| self.swaps(given))?,
                place,
                body,
            });
        }
        Ok(stages)
    }

    fn of_stages(
        &self,
        written: &List<syntax::Stage>,
        file: &File,
        options: Option<(String, Place)>,
    ) -> Result<Pipeline> {
        let mut pipeline = Pipeline { files: Vec::new(), options, kernels: Vec::new(), stages: Vec::new() };
        pipeline.stages = self.stages(written, file, &mut pipeline)?;
        Ok(pipeline)
    }

    pub fn timed(&self, written: &syntax::Manifest) -> Result<Pipeline> {
        let options = written.options.as_ref().map(|text| self.placed(text));
        let file = |place| {
            written
                .file
                .as_ref()
                .map_or(File { path: self.manifest.with_extension("cl"), place }, |name| self.file(name))
        };
        if let Some(stages) = &written.stages {
            let place = (self.locate)(stages.span());
            let is_launched = written.kernel.is_some()
                || [&written.global, &written.local, &written.offset].iter().any(|key| key.is_some());
            place.require(
                !is_launched,
                || "with stages, each has its own kernel, global, local and offset; move those there",
            )?;
            return self.of_stages(stages, &file(place), options);
        }
        let (name, place) =
            self.placed(written.kernel.as_ref().ok_or_else(|| missing("kernel", self.locate))?);
        let global = Some(self.sides(&written.global)?)
            .filter(|sides| !sides.is_empty())
            .ok_or_else(|| missing("global", self.locate))?;
        let (local, offset) = (self.sides(&written.local)?, self.sides(&written.offset)?);
        Ok(Pipeline {
            files: vec![file(place.clone())],
            stages: vec![Stage {
                place: place.clone(),
                body: Body::Kernel(0),
                repeat: None,
                index: None,
                swaps: Vec::new(),
            }],
            kernels: vec![Kernel { name, place, file: 0, global, local, offset, operands: Operands::All }],
            options,
        })
    }

    /// What it leaves unsaid is as in the timed pipeline.
    pub fn reference(&self, written: &syntax::Reference, timed: &Pipeline) -> Result<Pipeline> {
        let file = self.file(&written.file);
        let options = written.options.as_ref().map(|text| self.placed(text)).or(timed.options.clone());
        let is_launched = written.kernel.is_some()
            || [&written.global, &written.local, &written.offset].iter().any(|key| key.is_some());
        let is_single = matches!(timed.kernels[0].operands, Operands::All) && written.stages.is_none();
        file.place.require(
            is_single || !is_launched,
            || "this reference is a pipeline; put its kernel, global and local in its stages",
        )?;
        let mut own = match &written.stages {
            Some(stages) => self.of_stages(stages, &file, options)?,
            None => {
                let kernels = timed.kernels.iter().map(|kernel| Kernel {
                    file: 0,
                    place: file.place.clone(),
                    ..kernel.clone()
                });
                Pipeline {
                    kernels: kernels.collect(),
                    stages: timed.stages.clone(),
                    files: vec![file],
                    options,
                }
            }
        };
        let (first, global) = (&mut own.kernels[0], self.sides(&written.global)?);
        if let Some(name) = &written.kernel {
            (first.name, first.place) = self.placed(name);
        }
        for (sides, given) in [(&mut first.local, &written.local), (&mut first.offset, &written.offset)] {
            if given.is_some() || !global.is_empty() {
                *sides = self.sides(given)?;
            }
        }
        if !global.is_empty() {
            first.global = global;
        }
        match own
            .files
            .iter()
            .find(|file| timed.files.iter().any(|other| atomic::is_same_file(&file.path, &other.path)))
        {
            Some(shared) => {
                Err(shared.place.error("an edit would change the reference too; give it a file of its own"))
            }
            None => Ok(own),
        }
    }
}

pub(super) fn missing(key: &str, locate: Locate) -> anyhow::Error {
    locate(0..0)
        .error(format!("missing field `{key}`; the manifest's own keys come before its first [table]"))
}
