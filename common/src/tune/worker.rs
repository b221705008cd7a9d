//! Trials run in a copy of this process, so that a candidate which crashes or hangs takes only the copy with it.

use crate::base::error;
use crate::device::{Device, pocl};
use crate::kernel::target::Target;
use crate::measure::instance::Instance;
use crate::measure::job::Job;
use crate::measure::protocol::REPLY_MARK;
use crate::output::{console, progress};
use crate::results::record::Identity;
use crate::tune::trial::{Bench, Loss, Trial};
use anyhow::{Context, Result};
use indicatif::ProgressBar;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, io, thread};

type Request = (Identity, Trial);
type Reply = Result<f64, Loss>;

fn identify(instance: &Instance) -> Identity {
    Identity::new(&instance.name, instance.variant, &instance.params)
}

struct Process {
    child: Child,
    replies: Receiver<Reply>,
}

impl Process {
    fn start(device: usize) -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.arg(format!("--serve-trials={device}")).args(env::args_os().skip(1));
        command.env_clear().envs(pocl::users_environment());
        // Elsewhere the end of its input is enough, and no dialogue follows a crash.
        #[cfg(windows)]
        crate::system::os::tie_to_parent(&mut command);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (stdout, (sender, replies)) = (child.stdout.take().context("no pipe")?, mpsc::channel());
        thread::Builder::new().name("trials".into()).spawn(move || {
            let lines = BufReader::new(stdout).split(b'\n').map_while(Result::ok);
            let parse =
                |line: Vec<u8>| serde_json::from_slice(line.strip_prefix(REPLY_MARK.as_bytes())?).ok();
            lines.filter_map(parse).try_for_each(|reply| sender.send(reply))
        })?;
        Ok(Self { child, replies })
    }

    fn ask(&mut self, request: &Request, patience_s: f64) -> Result<Reply> {
        let line = serde_json::to_string(request)? + "\n";
        // A process that has died shows that by not replying.
        let _ = self.child.stdin.as_mut().map(|stdin| stdin.write_all(line.as_bytes()));
        Ok(match self.replies.recv_timeout(Duration::from_secs_f64(patience_s)) {
            Ok(reply) => reply,
            Err(RecvTimeoutError::Timeout) => Err(Loss::Late),
            Err(RecvTimeoutError::Disconnected) => {
                Err(Loss::Failed(format!("it crashed ({})", self.child.wait()?)))
            }
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if it has gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Tries knobs on one of the instances that this process's command line declares.
pub struct Worker {
    device: usize,
    instance: Identity,
    process: Option<Process>,
    start: Instant,
    bar: ProgressBar,
}

impl Worker {
    pub fn new(device: &Device, instance: &Instance, limit_s: f64) -> Self {
        let bar = progress::bar(&format!("tuning {}", instance.variant), limit_s as u64);
        Self {
            device: device.record.index as usize,
            instance: identify(instance),
            process: None,
            start: Instant::now(),
            bar,
        }
    }
}

impl Bench for Worker {
    fn elapsed_s(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    fn run(&mut self, trial: &Trial, patience_s: f64) -> Reply {
        self.bar.set_position(self.elapsed_s() as u64);
        let cannot = |error: anyhow::Error| Loss::Failed(format!("cannot run a process for it: {error:#}"));
        let mut process =
            self.process.take().map_or_else(|| Process::start(self.device), Ok).map_err(cannot)?;
        let reply = process.ask(&(self.instance.clone(), trial.clone()), patience_s).map_err(cannot)?;
        // A candidate that failed may have damaged anything in its process.
        self.process = matches!(reply, Ok(_) | Err(Loss::Unsupported(_))).then_some(process);
        reply
    }
}

/// The copy's side. `jobs` must heed the knobs that their `Config` prefers.
pub(crate) fn serve<'a>(jobs: &[Job<'a>], target: &'a Target) -> Result<()> {
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        let _ = io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line));
        // SAFETY: `_exit` has no preconditions. The search has gone, and a hung kernel must not outlive it.
        unsafe { libc::_exit(0) }
    });
    for line in requests {
        let (instance, Trial { knobs, is_first }): Request = serde_json::from_str(&line)?;
        let job = jobs
            .iter()
            .find(|job| identify(&job.instances[0]) == instance)
            .context("there is no such instance")?;
        let reply: Reply = job.time_with(target, &knobs, is_first).map_err(|error| {
            let reason = format!("{error:#}").lines().next().unwrap_or_default().to_owned();
            if error::is_unsupported(&error) { Loss::Unsupported(reason) } else { Loss::Failed(reason) }
        });
        console::to_stdout(format_args!("\n{REPLY_MARK}{}", serde_json::to_string(&reply)?));
    }
    Ok(())
}
