//! The files that a result depends on, and building the kernels among them.

use crate::manifest::problem::{Launching, Problem};
use crate::manifest::spec::{Entry, Spec};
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
    /// Whether it or a file that it includes may use atomics.
    pub has_atomics: bool,
}

/// The manifest's name comes first, since two manifests may each have a `kernel.cl`.
fn key(spec: &Spec, part: &str) -> String {
    format!("{}/{part}", spec.name)
}

fn key_of(spec: &Spec, which: Which) -> String {
    let name = spec.entry.file.file_name().unwrap_or_default().to_string_lossy();
    key(spec, if which == Which::Kernel { &name } else { "reference" })
}

/// Within `--kernel-dir`, a folder with the name of the manifest's own is for that manifest alone.
fn edits_folder(spec: &Spec, kernel_dir: &Path) -> PathBuf {
    let name =
        std::path::absolute(spec.folder.join(".")).ok().and_then(|own| Some(own.file_name()?.to_owned()));
    name.map(|name| kernel_dir.join(name)).filter(|own| own.is_dir()).unwrap_or(kernel_dir.into())
}

fn edited_file(spec: &Spec, kernel_dir: &Path) -> Option<PathBuf> {
    Some(edits_folder(spec, kernel_dir).join(spec.entry.file.file_name()?))
        .filter(|file| file.symlink_metadata().is_ok())
}

fn read(entry: &Entry, file: &Path, edits: Option<&Path>, launching: &Launching) -> Result<Source> {
    let named = launching.include_folders.iter().map(PathBuf::as_path);
    let folders = &entry.file.parent().into_iter().chain(named).collect::<Vec<_>>();
    Source::of_file(file, &entry.file, Search { folders, edits, options: &launching.options })
        .map_err(|error| entry.file_place.error(format!("{error:#}; name the right file")))
}

pub fn sources(spec: &Spec, problem: &Problem, kernel_dir: Option<&Path>) -> Result<Sources> {
    let (mut sources, mut kernel) =
        (Sources::default(), read(&spec.entry, &spec.entry.file, None, &problem.kernel)?);
    if let Some(kernel_dir) = kernel_dir {
        let (folder, edited) = (edits_folder(spec, kernel_dir), edited_file(spec, kernel_dir));
        let file = edited.as_ref().unwrap_or(&spec.entry.file);
        kernel = kernel.replaced_by(read(&spec.entry, file, Some(&folder), &problem.kernel)?);
        ensure!(
            edited.is_some() || kernel.is_edited(),
            "{} holds neither {} nor an edit of a file that it includes, and cannot replace the reference; check --kernel-dir",
            folder.display(),
            spec.entry.file.file_name().unwrap_or_default().display()
        );
        if !kernel.is_edited() {
            warn!("the kernel in {} is the same as the manifest's", folder.display());
        }
    }
    sources.add(key_of(spec, Which::Kernel), kernel);
    if let Some((entry, launching)) = spec.reference.as_ref().zip(problem.reference.as_ref()) {
        sources.add(key_of(spec, Which::Reference), read(entry, &entry.file, None, launching)?);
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
            has_atomics: [&source.text, &source.included].iter().any(|text| text.contains("atom")),
        }
    }

    pub fn of(
        spec: &Spec,
        which: Which,
        launching: &Launching,
        target: &Target,
        kernel_dir: Option<&Path>,
    ) -> Result<Self> {
        let file = match (which, &spec.reference) {
            (Which::Reference, Some(entry)) => entry.file.clone(),
            _ => kernel_dir.and_then(|folder| edited_file(spec, folder)).unwrap_or(spec.entry.file.clone()),
        };
        Ok(Self::new(
            &file,
            target.sources.get(&key_of(spec, which))?,
            &launching.options,
            &launching.include_folders,
        ))
    }
}
