//! `clmark soak`: every chosen device at full load, each from a thread of its own.

mod board;
mod course;
mod plan;
mod station;

use crate::args::Soak;
use crate::cases::slug::slug;
use crate::run::launcher::{self, Launcher, folder_name};
use crate::run::process;
use crate::store::folder::Folder;
use crate::store::manifest::Manifest;
use crate::store::tally::Tally;
use crate::store::workspace::{Reuse, Workspace};
use anyhow::{Context, Result, anyhow};
use board::Board;
use common::base::error::BadInput;
use common::base::text::printable;
use common::output::console;
use common::program::{effect, exit};
use common::results::outcome::Status;
use common::results::preview::Change;
use common::results::record::{DeviceRecord, Record};
use common::results::soak::Span;
use common::say;
use station::Station;
use std::sync::Barrier;
use std::thread;

/// A load's process ends with the thread that started it, so one thread does all for a device.
fn soak_all(args: &Soak, stations: &mut [Station], manifest: &Manifest) -> Result<()> {
    let (board, all_ready) = (&Board::new(args.duration), &Barrier::new(stations.len()));
    // A device runs only some of the default load's variants.
    let changes =
        manifest.changes.iter().filter(|change| !matches!(change, Change::Variant(_))).cloned().collect();
    let work = |station: &mut Station| {
        let line = board.line(station.device());
        let prepared = station
            .prepare()
            .and_then(|()| effect::require(&changes, &station.records(), station.has_loads()));
        for record in station.records().iter().filter(|record| record.status() == Status::Unverified) {
            line.announce(
                &format!("{} {} cannot be checked, so this soak cannot pass", record.name, record.variant),
                0.0,
            );
        }
        // Preparing is heavy on the host, which would slow a CPU's first windows.
        all_ready.wait();
        let outcome = prepared.and_then(|()| station.run(args.duration, &line));
        station.close(outcome.is_ok()).and(outcome)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = stations.iter_mut().map(|station| scope.spawn(|| work(station))).collect();
        let outcomes: Vec<_> = threads.into_iter().map(|thread| thread.join()).collect();
        outcomes
            .into_iter()
            .try_for_each(|outcome| outcome.map_err(|_| anyhow!("a device's thread failed"))?)
    })
}

/// Why a load fails the soak although its results were right.
fn objection(record: &Record, most_drop: Option<f64>) -> Option<String> {
    let soak = record.soak.as_ref()?;
    if record.sensors.as_ref().and_then(|sensors| sensors.ecc).is_some_and(|ecc| ecc.new_uncorrected > 0) {
        return Some("its memory had a new uncorrectable ECC error".into());
    }
    let (drop, most) = (100.0 * soak.drop()?, most_drop?);
    let settled = Span::joined(soak.settled());
    let causes = [(settled.contended, "contended"), (settled.throttled, "throttled")];
    let causes: String =
        causes.iter().filter(|cause| cause.0 > 0).map(|cause| format!("; it was {}", cause.1)).collect();
    (drop > most).then(|| {
        format!(
            "the rate of {} {} fell by {drop:.0}%, past --fail-drop {most}{causes}",
            record.name, record.variant
        )
    })
}

fn conclude(args: &Soak, stations: &[Station]) -> u8 {
    let mut tally = Tally::new(true);
    stations.iter().flat_map(Station::slots).for_each(|slot| tally.add(slot));
    let mut status = tally.conclude();
    let mut complain = |device: &DeviceRecord, reason: &str, own: u8| {
        console::to_stderr(format_args!(
            "error: {}",
            printable(&format!("[{}] {}: {reason}", device.index, device.name))
        ));
        status = if status == exit::PASSED { own } else { status.min(own) };
    };
    for station in stations {
        let (device, records) = (station.device(), station.records());
        if tally.all_passed() && !station.has_loads() {
            complain(
                device,
                "it can run none of the loads, so it was not soaked; give --cases others",
                exit::SYSTEM_ERROR,
            );
        }
        for record in records {
            if let Some(reason) = objection(&record, args.fail_drop) {
                complain(device, &reason, exit::WRONG_RESULT);
            } else if let Some(reason) =
                record.outcome.brief_reason().filter(|_| record.status() == Status::Unverified)
            {
                complain(
                    device,
                    &format!("{} {} is not known to be right: {reason}", record.name, record.variant),
                    exit::UNDECIDED,
                );
            }
        }
    }
    status
}

pub fn run(args: &Soak) -> Result<u8> {
    let mut cases = plan::cases(args).map_err(BadInput::from_error)?;
    process::watch_for_interruption()?;
    let mut launcher = Launcher::new(&args.shared, None, &cases)?;
    launcher::survey(std::slice::from_mut(&mut launcher), &[], &mut cases)?;
    let preview =
        launcher.previews.values().flatten().next().context("no benchmark said what devices there are")?;
    let names =
        [Some(folder_name(args.shared.label.as_deref())), args.shared.device.clone(), Some("soak".into())];
    let folder = Folder(args.out.join(slug(&names.into_iter().flatten().collect::<Vec<_>>().join(" "))));
    let manifest = Manifest::new(&launcher, &cases, None)?;
    let workspace = Workspace::open(&folder.0, vec![(&folder, &manifest)], Reuse::Nothing)?;

    let station = |device| {
        let (launcher, lines) =
            (plan::launcher(&launcher, device, &preview.devices), plan::lines(args, &cases, device));
        Station::new(launcher, lines, &folder, preview, device)
    };
    let mut stations: Vec<_> = preview.devices.iter().map(station).collect();
    let outcome = soak_all(args, &mut stations, &manifest);
    workspace.close(false)?;
    if outcome.as_ref().is_err_and(|error| error.is::<BadInput>())
        || stations.iter().all(|own| own.records().is_empty())
    {
        return outcome.map(|()| exit::SYSTEM_ERROR);
    }
    let page = folder.0.join(compare::REPORT);
    let reported = compare::report_soak(&folder.0, &page);
    say!(
        "\nResults: {}{}",
        folder.0.display(),
        if reported.is_ok() { format!("\nReport: {}", page.display()) } else { String::new() }
    );
    match conclude(args, &stations) {
        exit::WRONG_RESULT => Ok(exit::WRONG_RESULT),
        status => outcome.and(reported).map(|()| status),
    }
}
