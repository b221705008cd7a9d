//! Machines and their rows.

pub mod amount;
pub mod cell;
pub mod figure;
pub mod key;
pub mod machine;
pub mod naming;
pub mod price;
pub mod ratio_text;
pub mod setup;
pub mod timeline;
