//! The examples have no race and stay in bounds, on Oclgrind.

use crate::examples;

#[test]
fn every_example_is_clean_on_oclgrind() {
    examples::all().iter().for_each(|example| example.with("").simulated().run().is_clean());
}
