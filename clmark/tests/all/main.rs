//! The crate's tests, in one executable, since linking each takes seconds.

mod cases;
mod history;
