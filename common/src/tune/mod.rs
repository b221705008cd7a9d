//! Finding the quickest knobs of any kernel, in a limited time.

pub mod search;
pub mod space;
pub mod trial;
pub mod worker;
