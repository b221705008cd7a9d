//! The files that a result depends on, and building the kernels among them.

use crate::manifest::pipeline::{File, Pipeline};
use crate::manifest::problem::{Launching, Problem};
use crate::manifest::spec::Spec;
use anyhow::{Result, ensure};
use common::kernel::config::Config;
use common::kernel::includes::{self, Search};
use common::kernel::sources::{Source, Sources};
use common::kernel::target::Target;
use common::warn;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq)]
pub enum Which {
    Kernel,
    Reference,
}

/// A kernel's text and options, as the compiler gets them.
pub struct Unit {
    pub text: String,
    pub options: String,
    /// All that it includes, as one text.
    pub included: String,
    /// Whether it or a file that it includes may use atomics.
    pub has_atomics: bool,
}

/// The manifest's name comes first, since two manifests may each have a `kernel.cl`.
fn key(spec: &Spec, part: &str) -> String {
    format!("{}/{part}", spec.name)
}

/// `index` is the file's among those of its pipeline.
fn key_of(spec: &Spec, which: Which, index: usize, file: &File) -> String {
    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
    let name = if which == Which::Kernel { &name } else { "reference" };
    key(spec, &if index == 0 { name.into() } else { format!("{}/{name}", index + 1) })
}

/// Within `--kernel-dir`, a folder with the name of the manifest's own is for that manifest alone.
fn edits_folder(spec: &Spec, kernel_dir: &Path) -> PathBuf {
    let name =
        std::path::absolute(spec.folder.join(".")).ok().and_then(|own| Some(own.file_name()?.to_owned()));
    name.map(|name| kernel_dir.join(name)).filter(|own| own.is_dir()).unwrap_or(kernel_dir.into())
}

fn edited_file(spec: &Spec, file: &File, kernel_dir: &Path) -> Option<PathBuf> {
    Some(edits_folder(spec, kernel_dir).join(file.path.file_name()?))
        .filter(|file| file.symlink_metadata().is_ok())
}

fn read(stock: &File, file: &Path, edits: Option<&Path>, launching: &Launching) -> Result<Source> {
    let named = launching.include_folders.iter().map(PathBuf::as_path);
    let folders = &stock.path.parent().into_iter().chain(named).collect::<Vec<_>>();
    Source::of_file(file, &stock.path, Search { folders, edits, options: &launching.options })
        .map_err(|error| stock.place.error(format!("{error:#}; name the right file")))
}

pub fn sources(spec: &Spec, problem: &Problem, kernel_dir: Option<&Path>) -> Result<Sources> {
    let (mut sources, folder) = (Sources::default(), kernel_dir.map(|own| edits_folder(spec, own)));
    let (mut is_replaced, mut is_edited) = (false, false);
    for (index, file) in spec.pipeline.files.iter().enumerate() {
        let mut source = read(file, &file.path, None, &problem.kernel)?;
        if let Some(kernel_dir) = kernel_dir {
            let edited = edited_file(spec, file, kernel_dir);
            source = source.replaced_by(read(
                file,
                edited.as_ref().unwrap_or(&file.path),
                folder.as_deref(),
                &problem.kernel,
            )?);
            (is_replaced, is_edited) = (is_replaced || edited.is_some(), is_edited || source.is_edited());
        }
        sources.add(key_of(spec, Which::Kernel, index, file), source);
    }
    if let Some(folder) = folder.filter(|_| !is_edited) {
        let names = spec
            .pipeline
            .files
            .iter()
            .map(|file| file.path.file_name().unwrap_or_default().to_string_lossy());
        ensure!(
            is_replaced,
            "{} holds neither {} nor an edit of a file that it includes, and cannot replace the reference; check --kernel-dir",
            folder.display(),
            names.collect::<Vec<_>>().join(" nor ")
        );
        warn!("the kernel in {} is the same as the manifest's", folder.display());
    }
    if let Some((pipeline, launching)) = spec.reference.as_ref().zip(problem.reference.as_ref()) {
        for (index, file) in pipeline.files.iter().enumerate() {
            sources
                .add(key_of(spec, Which::Reference, index, file), read(file, &file.path, None, launching)?);
        }
    }
    let arrays = spec.arguments.iter().flat_map(|argument| argument.file.iter().chain(&argument.expected));
    let digests: String = arrays.map(|array| array.digest.as_str()).collect();
    sources.add(key(spec, "manifest"), Source::embedded(&(spec.text.clone() + &digests)));
    Ok(sources)
}

pub fn note_sources(target: &Target, config: &mut Config) {
    target.sources.digests().for_each(|(name, digest)| config.note_source(&name, &digest));
}

impl Unit {
    /// The compiler's messages will name `file`.
    pub fn new(file: &Path, source: &Source, options: &str, include_folders: &[PathBuf]) -> Self {
        // Drivers split options at any space. The includes are found already, unless a macro puts a name in brackets.
        let folders = include_folders
            .iter()
            .filter_map(|folder| Some(std::path::absolute(folder).ok()?.display().to_string()));
        let folders: String =
            folders.filter(|folder| !folder.contains(' ')).map(|folder| format!(" -I{folder}")).collect();
        Self {
            text: format!("#line 1 {}\n{}\n", includes::quoted(file), source.text),
            options: format!("{options}{folders}"),
            included: source.included.clone(),
            has_atomics: [&source.text, &source.included].iter().any(|text| text.contains("atom")),
        }
    }

    /// One for each of a pipeline's files.
    pub fn all(
        spec: &Spec,
        which: Which,
        pipeline: &Pipeline,
        launching: &Launching,
        target: &Target,
        kernel_dir: Option<&Path>,
    ) -> Result<Vec<Self>> {
        let unit = |(index, file): (usize, &File)| {
            let path =
                kernel_dir.and_then(|folder| edited_file(spec, file, folder)).unwrap_or(file.path.clone());
            let source = target.sources.get(&key_of(spec, which, index, file))?;
            Ok(Self::new(&path, source, &launching.options, &launching.include_folders))
        };
        pipeline.files.iter().enumerate().map(unit).collect()
    }
}
