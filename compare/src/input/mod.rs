//! From files to machines.

pub mod anonymous;
pub mod gather;
pub mod load;
pub mod nights;
pub mod parse;

mod digests;
mod old_files;
mod own_flags;
