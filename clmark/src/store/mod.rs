//! The folders that runs leave.

pub mod folder;
pub mod live_process;
pub mod manifest;
pub mod tally;
pub mod workspace;
