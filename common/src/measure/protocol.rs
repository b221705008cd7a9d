//! What `clmark ab` or `clmark soak` and a benchmark that takes turns say to each other: a line of JSON for each message,
//! and one reply to each request. `clmark ab` compares builds of different releases, so the names on the wire are fixed.

use crate::results::record::{Identity, Record};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The flag that makes a benchmark obey requests on standard input.
pub const FLAG: &str = "--take-turns";
/// Starts each reply, since drivers and kernels may print to standard output too.
pub const REPLY_MARK: &str = "clmark-turn ";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// Build this job and check its first output, which may overlap the other side's doing so.
    Prepare(usize),
    WarmUp,
    Take(Turn),
    /// Check the job and record it.
    Finish,
    /// Keep the device busy with one instance for a while, and check every launch. The first request for an instance only
    /// prepares it. Jobs stay open from one request to the next.
    Soak {
        job: usize,
        #[serde(rename = "case")]
        instance: usize,
        seconds: f64,
    },
}

/// What a window of a soak did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub record: Record,
    pub iterations: u64,
    pub busy_s: f64,
    /// As a `Span` has it.
    pub timed_share: Option<f64>,
}

/// One sample of each of some instances of a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    #[serde(rename = "cases")]
    pub instances: Range<usize>,
    pub iterations: u64,
    /// Run once untimed first, to wake the workers and refill the caches that the other side emptied.
    pub lead_in: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    /// The first message: for each job, the identities of its instances, and whether two such processes fit in memory.
    Jobs {
        jobs: Vec<Vec<Identity>>,
        fits_twice: bool,
    },
    Prepared,
    /// `pass_s` is the time of one iteration of every instance.
    Warm {
        pass_s: f64,
        idle: bool,
    },
    /// `idle` is false if a thread of the process would not go to sleep.
    Taken {
        samples_s: Vec<f64>,
        idle: bool,
    },
    Soaked(Box<Window>),
    /// The job has its records. An error brings this early, in answer to any request.
    Recorded,
}
