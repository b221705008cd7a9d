//! `--init`: a first manifest for a kernel, which has been seen to run.

mod argument;
mod draft;
mod macros;

use crate::args::Args;
use crate::kernel::files::Unit;
use crate::kernel::operands::{self, Handle};
use crate::kernel::signature;
use anyhow::{Context as _, Result, bail};
use argument::Type;
use common::base::error::BadInput;
use common::base::text::printable;
use common::cl::{Context, Program};
use common::kernel::includes::Search;
use common::kernel::sources::Source;
use common::results::record::ResultFile;
use common::warn;
use draft::Draft;
use macros::Macros;
use regex_lite::Regex;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// How many times the compiler is asked what else is missing.
const MOST_BUILDS: usize = 6;
/// A kernel that takes longer on so little is going round in circles.
const PATIENCE: Duration = Duration::from_secs(20);

/// Builds the file, with a guess for each macro that the compiler misses.
fn build(context: &Context, file: &Path, source: &Source, macros: &mut Macros) -> Result<(Program, Unit)> {
    let missing = Regex::new(r"(undeclared identifier|unknown type name) '(\w+)'")?;
    let mut first_error = None;
    let whole = format!("{}\n{}", source.text, source.included);
    macros.read_comments(&whole)?;
    macros.add_demanded(&source.text)?;
    for _ in 0..MOST_BUILDS {
        let unit = Unit::new(file, source, &macros.for_compiler(), &macros.include_folders);
        let error = match context.build(&unit.text, &format!("-w {}", unit.options)) {
            Ok(program) => return Ok((program, unit)),
            Err(error) => error,
        };
        let log = format!("{error:#}");
        first_error.get_or_insert(error);
        let names = |what: &str| -> Vec<String> {
            missing
                .captures_iter(&log)
                .filter(|found| found[1].starts_with(what))
                .map(|found| found[2].to_owned())
                .collect()
        };
        // A missing type makes every variable of it go missing too.
        let has_more = macros.add_switch(&names(""), &whole)?
            || macros.add_types(names("unknown"))
            || macros.add_knobs(names("undeclared"), &source.text);
        if !has_more {
            break;
        }
    }
    warn!("if {} needs macros or headers, add them as in --options '-DWIDTH=64 -Iinclude'", file.display());
    Err(first_error.context("it did not build")?)
}

/// A manifest that is saved beside its kernel needs only the name. Any other gets the whole path.
fn path_from_manifest(file: &Path) -> Result<PathBuf> {
    let whole = std::path::absolute(file)?;
    let saved_in = Path::new("/dev/stdout").canonicalize().ok().filter(|path| path.is_file());
    let is_beside = match saved_in {
        Some(manifest) => {
            manifest.parent().map(Path::to_owned) == whole.with_file_name("").canonicalize().ok()
        }
        None => file.components().count() == 1,
    };
    Ok(file.file_name().filter(|_| is_beside).map_or(whole.clone(), PathBuf::from))
}

/// Says why a guess does not run, if it does not. It may well crash, so it gets a process of its own.
fn failure(manifest: &str, device: u32) -> Result<Option<String>> {
    let folder =
        tempfile::tempdir().context("cannot make a temporary folder; set TMPDIR to a writable one")?;
    let [path, results, log] = ["trial.toml", "trial.json", "log"].map(|name| folder.path().join(name));
    std::fs::write(&path, manifest)?;
    let mut command = Command::new(std::env::current_exe()?);
    command
        .arg(&path)
        .args(["--repeat=1", &format!("--device={device}")])
        .arg("--json")
        .arg(&results)
        .stdout(Stdio::null())
        .stderr(std::fs::File::create(&log)?);
    common::system::os::tie_to_parent(&mut command);
    let (mut child, start) = (command.spawn()?, Instant::now());
    while child.try_wait()?.is_none() && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(20));
    }
    child.kill()?;
    if child.wait()?.success() {
        return Ok(None);
    }
    let file =
        std::fs::read(results).ok().and_then(|text| common::serde_json::from_slice::<ResultFile>(&text).ok());
    let recorded = file.and_then(|file| Some(file.results.first()?.outcome.reason()?.to_owned()));
    let log = String::from_utf8_lossy(&std::fs::read(log)?).replace(&format!("{}, ", path.display()), "");
    let printed = log.lines().find_map(|line| line.strip_prefix("error: ")).map(str::to_owned);
    let reason = recorded.or(printed).unwrap_or(format!("it did not end within {} s", PATIENCE.as_secs()));
    Ok(Some(printable(reason.lines().next().unwrap_or_default())))
}

pub fn manifest(file: &Path, Args { kernel: wanted, options, common, .. }: &Args) -> Result<String> {
    let mut macros = Macros::given(options.as_deref().unwrap_or_default())?;
    let folders = file.parent().into_iter().chain(macros.include_folders.iter().map(PathBuf::as_path));
    let search = Search {
        folders: &folders.collect::<Vec<_>>(),
        edits: None,
        options: options.as_deref().unwrap_or_default(),
    };
    let source = Source::of_file(file, file, search).map_err(BadInput::from_error)?;
    let context = Context::new(common.devices()?[0], common.choices.threads)?;
    let (program, unit) = build(&context, file, &source, &mut macros)?;
    if !macros.guessed().is_empty() {
        warn!(
            "{} needs {}, so the manifest has guesses for them",
            file.display(),
            macros.guessed().join(", ")
        );
    }
    let kernels = program.kernel_names();
    let Some(kernel) = kernels.iter().find(|name| wanted.as_ref().is_none_or(|wanted| wanted == *name))
    else {
        bail!(BadInput(signature::no_such_kernel(file, wanted.as_deref().unwrap_or_default(), &kernels)));
    };
    let signature = program.signature(kernel)?;
    if let Some(parameter) =
        signature.parameters.iter().find(|own| operands::handle(own) == Some(Handle::Unsupported))
    {
        bail!(BadInput(format!("{kernel} takes {} as {}", parameter.name, operands::refusal(parameter))));
    }
    let types = signature.parameters.iter().map(|parameter| Type::of(parameter, &context, &unit)).collect();
    let draft = Draft::new(kernel, &kernels, &source.text, signature, types, macros)?;
    let (whole, device, guesses) = (std::path::absolute(file)?, context.device.record.index, draft.guesses());
    // A GPU may serve one process at a time.
    drop((program, context));
    let mut first_failure = None;
    for guess in &guesses {
        match failure(&draft.text(&whole, guess), device)? {
            Some(reason) => first_failure.get_or_insert(reason),
            None => return Ok(draft.text(&path_from_manifest(file)?, guess)),
        };
    }
    let (reason, doubts) = (first_failure.unwrap_or_default(), draft.doubts());
    warn!("no guess at the sizes of {kernel} ran cleanly. With the likeliest, {reason}. {doubts}");
    Ok(format!("# This does not run yet. {doubts}\n{}", draft.text(&path_from_manifest(file)?, &guesses[0])))
}
