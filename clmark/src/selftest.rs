//! `clmark selftest`: whether every kernel is right on a device, in one file that its owner can send us.

use crate::args::SelfTest;
use crate::cases::args::Shared;
use crate::cases::list;
use crate::cases::profile::Profile;
use crate::run::launcher::{self, Launcher};
use crate::run::process;
use crate::store::folder::{self, Folder};
use anyhow::{Context, Result, ensure};
use common::base::error::BadInput;
use common::base::text::{count, printable};
use common::output::{atomic, console, json};
use common::program::exit;
use common::results::outcome::{SELF_TEST_FAILED, Status};
use common::results::record::{Record, ResultFile};
use common::say;

/// It stands in for the host's name, which we have no need of.
const LABEL: &str = "selftest";

/// The exit status that a row calls for, and why, if it is a problem.
fn problem(record: &Record) -> Option<(u8, String)> {
    let reason = record.outcome.brief_reason()?;
    let status = match record.status() {
        Status::Fail => exit::WRONG_RESULT,
        Status::Unsupported if reason.starts_with(SELF_TEST_FAILED) => exit::WRONG_RESULT,
        Status::Error => exit::SYSTEM_ERROR,
        _ => return None,
    };
    Some((status, printable(&format!("{} {}: {reason}", record.name, record.variant))))
}

fn check_output(args: &SelfTest) -> Result<()> {
    let is_earlier = |text: &str| {
        serde_json::from_str(text)
            .is_ok_and(|files: Vec<ResultFile>| files.iter().all(|file| file.host.label == LABEL))
    };
    let out = &args.out;
    ensure!(
        !atomic::holds_other_kind(out, is_earlier),
        "--out would replace {}, which is not from a self-test; name another file, or delete it",
        out.display()
    );
    atomic::check_writable(out)
        .with_context(|| format!("cannot write {}; give --out a file in a writable folder", out.display()))
}

pub fn run(args: &SelfTest) -> Result<u8> {
    check_output(args).map_err(BadInput::from_error)?;
    process::watch_for_interruption()?;
    let shared = Shared {
        profile: Profile::Quick,
        cases: None,
        only: Vec::new(),
        args: Vec::new(),
        device: args.device.clone(),
        label: Some(LABEL.into()),
        timeout: None,
        bin: args.bin.clone(),
    };
    let mut cases = list::parse(include_str!("../profiles/selftest.txt"), "the self-test")?;
    let mut launchers = [Launcher::new(&shared, None, &cases)?];
    launcher::survey(&mut launchers, &[], &mut cases)?;
    let scratch =
        tempfile::tempdir().context("cannot make a temporary folder; set TMPDIR to a writable one")?;
    let (folder, mut files) = (Folder(scratch.path().into()), Vec::new());
    for (number, case) in (1..).zip(&cases) {
        let slot = folder.slot(1, case);
        slot.settle(&launchers[0], case, slot.run(&launchers[0], case, &slot.result)?)?;
        let mut own = slot.files();
        own.iter_mut().flat_map(|file| &mut file.results).for_each(|record| record.device.anonymise());
        let problems: Vec<_> = own.iter().flat_map(|file| &file.results).filter_map(problem).collect();
        let ending = problems.first().map_or("ok".into(), |(_, problem)| format!("FAILED: {problem}"));
        console::to_stderr(format_args!("[{number}/{}] {} ... {ending}", cases.len(), case.words));
        files.extend(own);
        // A driver that hangs the machine must not take the earlier results with it.
        atomic::replace(&args.out, json::pretty(&files)?.as_bytes())
            .with_context(|| folder::cannot_write(&args.out))?;
    }

    let records: Vec<_> = files.iter().flat_map(|file| &file.results).collect();
    let statuses: Vec<_> = records.iter().filter_map(|record| Some(problem(record)?.0)).collect();
    let passed = records.iter().filter(|record| record.status() == Status::Pass).count();
    say!(
        "\n{} passed, {} went wrong, and {} did not apply to this device.",
        count(passed, "row"),
        statuses.len(),
        records.len() - passed - statuses.len()
    );
    say!(
        "Please send us {}, even if all passed. It describes the device, its driver and the host, but has no host name or serial number.",
        args.out.display()
    );
    Ok(statuses.into_iter().min().unwrap_or(if passed > 0 { exit::PASSED } else { exit::SYSTEM_ERROR }))
}
