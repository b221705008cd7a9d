//! Seeded properties of parsing, statistics, checking and the result file.

use common::base::count;
use common::check::verify::{Comparison, Verdict, Worst, sample_indices};
use common::fields;
use common::results::check::Check;
use common::results::outcome::{Outcome, Rate};
use common::results::record::{Record, ResultFile};
use common::results::stats;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn samples() -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec(1e-9..1e3, 1..60)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_form_of_a_size_parses(value in 1u64.., base in 1u64..10_000, power in 0u32..64) {
        let digits = value.to_string();
        prop_assert_eq!(count::parse(&digits), Ok(value));
        prop_assert_eq!(count::parse(&digits.replace('0', "_0")), Ok(value));
        prop_assert_eq!(count::parse(&format!("{}.{}E{}", &digits[..1], &digits[1..], digits.len() - 1)), Ok(value));
        prop_assert_eq!(count::parse(&format!("{base}^{power}")).ok(), base.checked_pow(power));
    }

    #[test]
    fn no_text_panics_or_parses_as_zero(text in "[-+0-9e^._ é]{0,45}") {
        prop_assert_ne!(count::parse(&text), Ok(0));
    }

    #[test]
    fn the_median_halves_the_samples_and_the_spread_has_no_unit(values in samples()) {
        let median = stats::median(&values);
        prop_assert!(2 * values.iter().filter(|&&value| value < median).count() <= values.len());
        prop_assert!(2 * values.iter().filter(|&&value| value > median).count() <= values.len());
        let scaled: Vec<_> = values.iter().rev().map(|value| 1024.0 * value).collect();
        prop_assert_eq!(stats::spread(&scaled), stats::spread(&values));
    }

    #[test]
    fn one_wrong_value_fails_wherever_it_is(length in 1usize..40_000, place: prop::sample::Index, kind in 0usize..3) {
        let (place, wrong) = (place.index(length), [f64::NAN, f64::INFINITY, 1.002][kind]);
        let compare = |i| Comparison::relative("x", i, if i == place { wrong } else { 1.0005 }, 1.0, 1e-3);
        let Verdict::Fail(_, reason) = Worst::over(length, compare).verdict(1.0, wrong) else { panic!("it passed") };
        let named = format!("x[{place}]");
        prop_assert!(reason.starts_with(&named));
    }

    #[test]
    fn a_sample_has_both_ends(length in 1usize..100_000, count in 2usize..500) {
        let indices = sample_indices(length, count);
        prop_assert!(indices.is_sorted_by(|a, b| a < b) && indices.len() <= count);
        prop_assert_eq!((indices[0], indices[indices.len() - 1]), (0, length - 1));
    }

    #[test]
    fn a_result_file_survives_json(text: String, size: u64, samples_s in samples()) {
        let mut file: ResultFile = serde_json::from_str(include_str!("../fixtures/result-v1.json")).unwrap();
        file.host.label = text.clone();
        file.results.push(Record {
            name: text.clone(),
            params: fields! { "size" => size, "text" => text },
outcome: Outcome::Pass {
                check: Some(Check { max_error: Some(samples_s[0]), ..Check::default() }),
                rate: Some(Rate { value: 1.0 / samples_s[0], unit: text }),
                drift: None,
            },
            samples_s,
            ..Record::default()
        });
        let text = common::output::json::pretty(&file).unwrap();
        prop_assert!(text.lines().filter(|line| line.contains("\"samples_s\": [")).all(|line| line.contains(']')));
        prop_assert_eq!(&serde_json::from_str::<ResultFile>(&text).unwrap(), &file);
    }
}

#[test]
fn doubtful_sizes_are_refused() {
    for text in ["", "1.5", "1.000", "1,000", "1e-3", "1.25e1", "0^5", "2^-1", "1e20", "0x10", "nan"] {
        assert!(count::parse(text).is_err(), "{text}");
    }
}

#[test]
fn comparing_nothing_is_no_pass() {
    assert!(matches!(Worst::default().verdict(1.0, 0.0), Verdict::Fail(..)));
}

#[test]
fn sampling_ends_when_stable_or_out_of_time() {
    let scattered: Vec<f64> = (1..=20).map(f64::from).collect();
    assert!(stats::enough(&[1.0; 10], 0.3) && stats::enough(&scattered, 2.0));
    assert!(!stats::enough(&scattered, 1.0) && !stats::enough(&[1.0; 2], 100.0));
}

#[test]
fn result_version_1_opens_whole() {
    let text = include_str!("../fixtures/result-v1.json");
    let reopened = serde_json::to_value(serde_json::from_str::<ResultFile>(text).unwrap()).unwrap();
    assert_eq!(reopened, serde_json::from_str::<serde_json::Value>(text).unwrap());
}

#[test]
fn a_share_is_read_as_people_type_it_unless_it_is_ambiguous() {
    assert_eq!(
        ["90%", " 90 %", "90", "0.9", "0.5%"].map(|text| count::percentage(text).unwrap()),
        [90.0, 90.0, 90.0, 90.0, 0.5]
    );
    assert!(["1", "0", "101", "-5", "nan", "", "80GB"].iter().all(|text| count::percentage(text).is_err()));
}
