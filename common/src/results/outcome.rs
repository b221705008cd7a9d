//! How an instance ended. Only a pass can have a rate, and every other end has a reason.

use crate::results::check::Check;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How the reason starts where a variant is unsupported because of its self-test.
pub const SELF_TEST_FAILED: &str = "the self-test of the matrix instructions did not pass";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum Outcome {
    Pass {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        check: Option<Check>,
        /// Absent where the result is flagged `too-noisy`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        rate: Option<Rate>,
        /// Present where the result is flagged `drifting`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        drift: Option<Drift>,
    },
    /// It ran, but no check could vouch for it.
    Unverified {
        #[serde(default)]
        reason: String,
    },
    /// The device cannot run it.
    Unsupported {
        #[serde(default)]
        reason: String,
        /// It lacked memory, which another try may have.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        does_not_fit: bool,
    },
    /// It did not build, or did not finish.
    Error {
        #[serde(default)]
        reason: String,
    },
    /// Its result was wrong.
    Fail {
        #[serde(default)]
        reason: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        check: Option<Check>,
    },
}

/// The kinds of outcome, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Pass,
    Unverified,
    Unsupported,
    Error,
    Fail,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rate {
    pub value: f64,
    pub unit: String,
}

/// The rates over the first and the last third of the samples, in the unit of `rate`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Drift {
    pub early: f64,
    pub late: f64,
}

impl Default for Outcome {
    fn default() -> Self {
        Self::Error { reason: String::new() }
    }
}

impl Outcome {
    pub fn status(&self) -> Status {
        match self {
            Self::Pass { .. } => Status::Pass,
            Self::Unverified { .. } => Status::Unverified,
            Self::Unsupported { .. } => Status::Unsupported,
            Self::Error { .. } => Status::Error,
            Self::Fail { .. } => Status::Fail,
        }
    }

    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Pass { .. } => None,
            Self::Unverified { reason }
            | Self::Unsupported { reason, .. }
            | Self::Error { reason }
            | Self::Fail { reason, .. } => Some(reason),
        }
    }

    /// The first line of the reason.
    pub fn brief_reason(&self) -> Option<&str> {
        self.reason()?.lines().next()
    }

    pub fn reason_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Pass { .. } => None,
            Self::Unverified { reason }
            | Self::Unsupported { reason, .. }
            | Self::Error { reason }
            | Self::Fail { reason, .. } => Some(reason),
        }
    }

    /// Puts words before the reason, if there is one.
    #[must_use]
    pub fn prefixed(mut self, words: &str) -> Self {
        self.reason_mut().into_iter().for_each(|reason| reason.insert_str(0, words));
        self
    }

    /// Keeps the worse of the two, or else the first.
    pub fn worsen(&mut self, other: Self) {
        if other.status() > self.status() {
            *self = other;
        }
    }
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Unverified => "unverified",
            Self::Unsupported => "unsupported",
            Self::Error => "error",
            Self::Fail => "fail",
        }
    }
}
