//! A user's kernel on a device: its files, its signature, its structs and its buffers.

pub mod buffers;
pub mod files;
pub mod layout;
pub mod operands;
pub mod side;
pub mod signature;

mod members;
