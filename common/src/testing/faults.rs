//! Planted faults, by the kind of check that must catch them.

use crate::testing::run::{Executable, Run};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Nothing written, NaN, a wrong index or a dropped step.
    Gross,
    DoneOnce,
    /// A closed form, merged steps or an early exit.
    Shortcut,
    WrongSometimes,
    LowerPrecision,
    HiddenTerm,
    OutsideSample,
    BeforeBuffer,
    PastBuffer,
    ChangedInput,
}

/// The kind, the arguments, the kernel file, and each piece of its text with what replaces it.
pub type Fault<'a> = (Kind, &'a str, &'a str, &'a [(&'a str, &'a str)]);

/// Makes a test for each kind from a benchmark's table of faults.
#[macro_export]
macro_rules! faults {
    ($program:expr, $table:expr) => {
        $crate::faults!(
            $program, $table;
            gross_errors_are_caught: Gross,
            work_done_only_once_is_caught: DoneOnce,
            a_shortcut_is_caught: Shortcut,
            a_kernel_that_is_wrong_only_sometimes_is_caught: WrongSometimes,
            lower_precision_is_caught: LowerPrecision,
            a_term_that_the_input_hides_is_caught: HiddenTerm,
            an_error_outside_the_sample_is_caught: OutsideSample,
            a_write_before_the_buffer_is_caught: BeforeBuffer,
            a_write_past_the_buffer_is_caught: PastBuffer,
            a_changed_input_is_caught: ChangedInput
        );
    };
    ($program:expr, $table:expr; $($test:ident: $kind:ident),*) => {
        $(#[test] fn $test() { $crate::testing::faults::plant($program, $table, $crate::testing::faults::Kind::$kind) })*
    };
}

/// Makes two tests from a table of faults that need a GPU. One plants them. The other runs in CI, so that the table keeps up
/// with the kernels.
#[macro_export]
macro_rules! faults_on_hopper {
    ($program:expr, $table:expr) => {
        #[test]
        #[ignore = "needs Hopper's tensor cores; see docs/internals/testing.md"]
        fn faults_on_tensor_cores_are_caught() {
            for fault in $table {
                $crate::testing::faults::planted($program, fault).run().is_caught();
            }
        }

        #[test]
        fn the_kernels_have_the_text_that_the_faults_for_hopper_replace() {
            for fault in $table {
                $crate::testing::faults::planted($program, fault);
            }
        }
    };
}

/// Panics if the kernel lacks the text that the fault replaces.
pub fn planted(program: Executable, (_, arguments, file, edits): &Fault) -> Run {
    // A failing test shows this.
    println!("planting {edits:?}");
    edits.iter().fold(program.with(arguments), |run, (from, to)| run.mutate(file, from, to))
}

/// Every fault of this kind must fail its check, and there must be one.
pub fn plant(program: Executable, table: &[Fault], kind: Kind) {
    let faults: Vec<_> = table.iter().filter(|fault| fault.0 == kind).collect();
    assert!(!faults.is_empty(), "the table has no fault of the kind {kind:?}");
    for fault in faults {
        planted(program, fault).run().is_caught();
    }
}
