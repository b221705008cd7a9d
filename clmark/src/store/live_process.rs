//! A benchmark's process that logs into a slot, and works only when it is asked to.

use crate::cases::list::CaseLine;
use crate::run::launcher::Launcher;
use crate::run::process::{self, POLL, Process, Signal};
use crate::store::folder::Slot;
use anyhow::{Context, Result};
use common::measure::protocol::{FLAG, REPLY_MARK, Reply, Request};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

pub struct LiveProcess {
    process: Process,
    replies: Receiver<Reply>,
    /// What is left of its time limit, which runs only while it is waited for.
    patience: Duration,
    is_frozen: bool,
}

impl LiveProcess {
    pub fn start(launcher: &Launcher, case: &CaseLine, slot: &Slot, json: &Path) -> Result<Self> {
        let (mut log, mut command) = (slot.clear()?, launcher.command(case, json));
        command.arg(FLAG).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.try_clone()?);
        let mut process = Process::start(command)?;
        let (stdout, (sender, replies)) = (process.child.stdout.take().context("no pipe")?, mpsc::channel());
        std::thread::spawn(move || {
            for line in
                BufReader::new(stdout).split(b'\n').map_while(Result::ok).filter(|line| !line.is_empty())
            {
                // Neither a full log nor a runner that has left is this thread's to report.
                match line
                    .strip_prefix(REPLY_MARK.as_bytes())
                    .and_then(|json| serde_json::from_slice(json).ok())
                {
                    Some(reply) => drop(sender.send(reply)),
                    None => drop(log.write_all(&[&line[..], b"\n"].concat())),
                }
            }
        });
        Ok(Self { process, replies, patience: launcher.timeout, is_frozen: false })
    }

    /// Starts its time limit afresh.
    pub fn allow(&mut self, limit: Duration) {
        self.patience = limit;
    }

    fn thaw(&mut self) {
        if std::mem::take(&mut self.is_frozen) {
            self.process.signal(Signal::Thaw);
        }
    }

    pub fn send(&mut self, request: &Request) -> Result<()> {
        self.thaw();
        let line = serde_json::to_string(request)? + "\n";
        // A process that has died shows that by not replying.
        let _ = self.process.child.stdin.as_mut().map(|stdin| stdin.write_all(line.as_bytes()));
        Ok(())
    }

    /// `None` once it has ended or run out of time.
    pub fn receive(&mut self) -> Result<Option<Reply>> {
        while !self.patience.is_zero() {
            process::heed_interruption()?;
            let (start, received) = (Instant::now(), self.replies.recv_timeout(10 * POLL));
            self.patience = self.patience.saturating_sub(start.elapsed());
            match received {
                Ok(reply) => {
                    if matches!(reply, Reply::Warm { idle: false, .. } | Reply::Taken { idle: false, .. }) {
                        self.process.signal(Signal::Freeze);
                        self.is_frozen = true;
                    }
                    return Ok(Some(reply));
                }
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        self.process.end();
        Ok(None)
    }

    pub fn ask(&mut self, request: &Request) -> Result<Option<Reply>> {
        self.send(request)?;
        self.receive()
    }

    /// Lets it write its file and exit.
    pub fn dismiss(&mut self) {
        self.thaw();
        self.process.child.stdin = None;
    }

    /// `None` is a time-out.
    pub fn wait(&mut self) -> Result<Option<ExitStatus>> {
        if self.patience.is_zero() { Ok(None) } else { self.process.wait(self.patience) }
    }
}
