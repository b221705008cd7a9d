//! One device's soak: a live process for each command line, of which one works at a time.

use crate::cases::list::CaseLine;
use crate::run::launcher::Launcher;
use crate::soak::board::LiveLine;
use crate::soak::course;
use crate::soak::plan::Line;
use crate::store::folder::{self, Folder, Slot};
use crate::store::live_process::LiveProcess;
use anyhow::{Context, Result};
use common::measure::protocol::{Reply, Request, Window};
use common::results::outcome::{Outcome, Status};
use common::results::preview::Preview;
use common::results::record::{DeviceRecord, Record, ResultFile, SCHEMA_VERSION};
use std::time::{Duration, Instant};

/// A window is a share of the soak, so that a short one has a course too, within these limits.
const WINDOWS: f64 = 20.0;
const WINDOW_S: [f64; 2] = [0.1, 3.0];
/// A window has hung once it has taken this much longer than ten times the last.
const PATIENCE: Duration = Duration::from_secs(30);

/// A command line's process and files.
struct Runner {
    process: Option<LiveProcess>,
    slot: Slot,
    file: ResultFile,
}

#[derive(Clone, Copy)]
struct Load {
    runner: usize,
    /// Its place among the runner's results.
    record: usize,
    job: usize,
    instance: usize,
    /// How long its last window took.
    last: Duration,
}

pub struct Station<'a> {
    launcher: Launcher,
    lines: Vec<Line>,
    folder: &'a Folder,
    preview: &'a Preview,
    device: &'a DeviceRecord,
    runners: Vec<Runner>,
    /// One turn of the schedule, in which a load may come several times.
    loads: Vec<Load>,
}

impl Runner {
    fn send(&mut self, request: &Request, limit: Duration) -> Result<()> {
        let process = self.process.as_mut().context("a load's process is gone")?;
        process.allow(limit);
        process.send(request)
    }

    /// The inner error says how the process died.
    fn receive(&mut self, limit: Duration) -> Result<Result<Reply, String>> {
        let process = self.process.as_mut().context("a load's process is gone")?;
        Ok(match process.receive()? {
            Some(reply) => Ok(reply),
            None => Err(self.slot.cause_of_death(process.wait()?, limit)),
        })
    }

    fn window(&mut self, limit: Duration) -> Result<Result<Box<Window>, String>> {
        Ok(self.receive(limit)?.and_then(|reply| match reply {
            Reply::Soaked(window) => Ok(window),
            _ => Err("gave an answer that makes no sense; use the benchmarks of this release".into()),
        }))
    }

    /// The one launch that prepared a load is no sustained rate, so that load is left out until it has had a window.
    fn save(&self) -> Result<()> {
        let mut file = self.file.clone();
        file.results.retain(|record| record.soak.is_some() || record.status() > Status::Unverified);
        if file.results.is_empty() { Ok(()) } else { folder::write_result(&self.slot.result, &file) }
    }
}

impl<'a> Station<'a> {
    pub fn new(
        launcher: Launcher,
        lines: Vec<Line>,
        folder: &'a Folder,
        preview: &'a Preview,
        device: &'a DeviceRecord,
    ) -> Self {
        Self { launcher, lines, folder, preview, device, runners: Vec::new(), loads: Vec::new() }
    }

    pub fn device(&self) -> &DeviceRecord {
        self.device
    }

    pub fn records(&self) -> Vec<Record> {
        self.runners.iter().flat_map(|runner| runner.file.results.clone()).collect()
    }

    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.runners.iter().map(|runner| &runner.slot)
    }

    pub fn has_loads(&self) -> bool {
        !self.loads.is_empty()
    }

    fn empty_file(&self, case: &CaseLine) -> ResultFile {
        ResultFile {
            schema_version: SCHEMA_VERSION,
            benchmark: case.benchmark().into(),
            tool: self.preview.tool.clone(),
            command: [&case.words.0[..], &self.launcher.arguments.0].concat(),
            started: format!("{:.0}", jiff::Timestamp::now()),
            complete: false,
            aborted: None,
            attribution: None,
            host: self.preview.host.clone(),
            results: Vec::new(),
        }
    }

    /// Starts a command line, and has it check one launch of each of its instances.
    fn open(&self, case: &CaseLine) -> Result<(Runner, Vec<Load>)> {
        let slot = self.folder.slot(
            1,
            &CaseLine { stem: format!("{}-device-{}", case.stem, self.device.index), ..case.clone() },
        );
        // The process writes a file of its own only to say why it cannot start.
        let own_file = tempfile::NamedTempFile::new()
            .context("cannot make a temporary file; set TMPDIR to a writable folder")?;
        let (process, limit) =
            (LiveProcess::start(&self.launcher, case, &slot, own_file.path())?, self.launcher.timeout);
        let (mut runner, mut loads) =
            (Runner { process: Some(process), slot, file: self.empty_file(case) }, Vec::new());
        let dead = |cause| {
            let (name, device) = (case.words.to_string(), self.device.clone());
            course::begin(Record {
                name,
                variant: "all".into(),
                device,
                outcome: Outcome::Error { reason: cause },
                ..Record::default()
            })
        };
        let jobs = match runner.receive(limit)? {
            Ok(Reply::Jobs { jobs, .. }) => jobs,
            other => {
                let refused = folder::read_result(own_file.path()).filter(|file| file.complete);
                let refusals = refused.map(|file| file.results.into_iter().map(course::begin).collect());
                runner.file.results = refusals.unwrap_or_else(|| vec![dead(other.err().unwrap_or_default())]);
                return Ok((runner, loads));
            }
        };
        for (job, instance) in jobs
            .iter()
            .enumerate()
            .flat_map(|(job, instances)| (0..instances.len()).map(move |instance| (job, instance)))
        {
            let start = Instant::now();
            runner.send(&Request::Soak { job, instance, seconds: 0.0 }, limit)?;
            let Ok(window) = runner.window(limit)?.map_err(|cause| runner.file.results.push(dead(cause)))
            else {
                return Ok((runner, Vec::new()));
            };
            if window.record.status() <= Status::Unverified {
                loads.push(Load {
                    runner: self.runners.len(),
                    record: runner.file.results.len(),
                    job,
                    instance,
                    last: start.elapsed(),
                });
            }
            runner.file.results.push(course::begin(window.record));
        }
        Ok((runner, loads))
    }

    pub fn prepare(&mut self) -> Result<()> {
        for Line { choices, windows } in std::mem::take(&mut self.lines) {
            for (index, case) in choices.iter().enumerate() {
                let (mut runner, loads) = self.open(case)?;
                if loads.is_empty() {
                    runner.process = None;
                }
                if index + 1 < choices.len()
                    && runner.file.results.iter().all(|record| record.status() == Status::Unsupported)
                {
                    runner.slot.discard()?;
                    continue;
                }
                self.loads.extend(loads.into_iter().flat_map(|load| std::iter::repeat_n(load, windows)));
                self.runners.push(runner);
                break;
            }
        }
        Ok(())
    }

    /// Ends early if a load dies. Each load has at least one window.
    pub fn run(&mut self, length: Duration, line: &LiveLine) -> Result<()> {
        let window_s = (length.as_secs_f64() / WINDOWS).clamp(WINDOW_S[0], WINDOW_S[1]);
        let (start, mut unsaved, mut number) = (Instant::now(), None, 0);
        while self.has_loads()
            && (number < self.loads.len()
                || start.elapsed().as_secs_f64() + window_s / 2.0 < length.as_secs_f64())
        {
            let (turn, began) = (number % self.loads.len(), start.elapsed());
            let Load { runner, record, job, instance, last } = self.loads[turn];
            let limit = self.launcher.timeout.min(PATIENCE + 10 * last) + Duration::from_secs_f64(window_s);
            self.runners[runner].send(&Request::Soak { job, instance, seconds: window_s }, limit)?;
            // The last window is written while the device works on this one.
            unsaved.replace(runner).map_or(Ok(()), |earlier| self.runners[earlier].save())?;
            let (outcome, ended) = (self.runners[runner].window(limit)?, start.elapsed());
            let (result, at_s) = (&mut self.runners[runner].file.results[record], ended.as_secs_f64());
            (number, self.loads[turn].last) = (number + 1, ended - began);
            let cause = match outcome {
                Ok(window) => {
                    course::add(result, &window, number as u64, [began.as_secs_f64(), at_s]);
                    let reason = window.record.outcome.brief_reason().unwrap_or_default();
                    if window.record.status() == Status::Fail {
                        line.announce_wrong(&format!("wrong result in window {number}: {reason}"), at_s);
                    }
                    line.show(&window.record, at_s);
                    if window.iterations > 0 {
                        continue;
                    }
                    format!("failed: {reason}")
                }
                Err(cause) => cause,
            };
            let reason = format!("in window {number}, it {cause}");
            line.announce(&reason, at_s);
            result.outcome.worsen(Outcome::Error { reason });
            break;
        }
        Ok(())
    }

    /// Ends the processes, and writes the files for the last time.
    pub fn close(&mut self, is_complete: bool) -> Result<()> {
        for runner in &mut self.runners {
            (runner.process, runner.file.complete) = (None, is_complete);
        }
        self.runners.iter().try_for_each(Runner::save)
    }
}
