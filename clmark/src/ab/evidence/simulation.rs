//! Whole A/B tests on made-up times: the pairs that `ab` would take, and the gate's assessment on them.

use crate::ab::evidence::{Budget, Evidence};
use common::results::outcome::Outcome;
use common::results::record::{Pairing, Record};
use compare::Assessment;
use compare::args::Judging;
use rand::{Rng, SeedableRng, rngs::SmallRng};

const JUDGING: Judging =
    Judging { least_effect: 5.0, fail_slower: Some(10.0), strict: false, allow_missing: false };
const CASES: usize = 20;
const ROWS_IN_A_CASE: usize = 5;

fn normal(random: &mut SmallRng) -> f64 {
    (0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0
}

/// A tenth of the rows are very noisy, and any process may be disturbed. A case has time for six pairs.
fn assessments(random: &mut SmallRng, slowdown: impl Fn(usize) -> f64) -> Vec<Assessment> {
    let mut all: Vec<Evidence> = (0..CASES).map(|_| Evidence::default()).collect();
    let pairing = Pairing { id: String::new(), by_turns: true, elapsed_s: 1.0, variants: None };
    while let Some(case) = (0..CASES)
        .filter(|&case| all[case].wanted(Budget::new(JUDGING, 6.0, &all)).is_some())
        .min_by_key(|&case| all[case].pairs)
    {
        let wanted = all[case].wanted(Budget::new(JUDGING, 6.0, &all)).unwrap();
        let mut sides = [Vec::new(), Vec::new()];
        for row in case * ROWS_IN_A_CASE..(case + 1) * ROWS_IN_A_CASE {
            for (side, factor) in sides.iter_mut().zip([1.0, slowdown(row)]) {
                let deviation = if row % 10 == 0 { 0.1 } else { 0.015 };
                let disturbance = if random.random_bool(0.01) { 1.3 } else { 1.0 };
                let record = Record {
                    name: row.to_string(),
                    outcome: Outcome::Pass { check: None, rate: None, drift: None },
                    samples_s: vec![factor * disturbance * (deviation * normal(random)).exp()],
                    pairing: Some(pairing.clone()),
                    ..Record::default()
                };
                side.extend(wanted.has(&crate::ab::evidence::identify(&record)).then_some(record));
            }
        }
        assert!(all[case].add(&sides));
    }
    let rows = all.iter().flat_map(|evidence| evidence.rows.values().flatten());
    rows.map(|pairs| pairs.assess(JUDGING.limit().unwrap(), CASES * ROWS_IN_A_CASE).unwrap()).collect()
}

#[test]
fn a_hundred_identical_rows_pass_and_one_that_is_twice_as_slow_does_not() {
    const TRIES: usize = 100;
    let mut random = SmallRng::seed_from_u64(1);
    let tests: Vec<_> = (0..TRIES).map(|_| assessments(&mut random, |_| 1.0)).collect();
    let with = |assessment| tests.iter().filter(|rows| rows.contains(&assessment)).count();
    assert!(
        with(Assessment::Slower) <= TRIES / 100
            && with(Assessment::Slower) + with(Assessment::Suspect) <= TRIES / 20
    );
    for slow in [0, 1, 50, 99] {
        let rows = assessments(&mut random, |row| if row == slow { 2.0 } else { 1.0 });
        assert_eq!(
            rows.iter().filter(|&&assessment| assessment == Assessment::Slower).count(),
            1,
            "row {slow}"
        );
    }
}
