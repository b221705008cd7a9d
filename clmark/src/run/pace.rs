//! How long the rest of a sweep will take.

use crate::cases::list::CaseLine;
use std::collections::HashMap;

struct Run {
    taken_s: f64,
    usual_s: f64,
}

pub struct Pace {
    is_on_gpu: bool,
    /// The last run of each case.
    runs: HashMap<String, Run>,
}

impl Pace {
    pub fn new(is_on_gpu: bool) -> Self {
        Self { is_on_gpu, runs: HashMap::new() }
    }

    fn usual_s(&self, case: &CaseLine) -> f64 {
        case.usual_s[usize::from(self.is_on_gpu)]
    }

    pub fn note(&mut self, case: &CaseLine, taken_s: f64) {
        self.runs.insert(case.stem.clone(), Run { taken_s, usual_s: self.usual_s(case) });
    }

    /// A case that has not run yet is taken to be as far from its usual time as the others were.
    pub fn seconds_for<'a>(&self, cases: impl Iterator<Item = &'a CaseLine>) -> Option<f64> {
        let taken_s: f64 = self.runs.values().map(|run| run.taken_s).sum();
        let usual_s: f64 = self.runs.values().map(|run| run.usual_s).sum();
        let of_case = |case: &CaseLine| {
            self.runs.get(&case.stem).map_or(self.usual_s(case) * taken_s / usual_s, |run| run.taken_s)
        };
        (usual_s > 0.0).then(|| cases.map(of_case).sum())
    }
}

#[test]
fn from_a_third_of_the_way_the_time_left_is_within_30_percent() {
    let mut cases = crate::cases::list::parse(crate::cases::profile::Profile::Quick.text(), "").unwrap();
    let not_in_these_sweeps = ["--arithmetic", "--on-chip", "transformer"];
    cases.retain(|case| !case.words.0.iter().any(|word| not_in_these_sweeps.contains(&word.as_str())));
    // Real sweeps: a CPU's and a GPU's, each with the kernels to compile and without.
    for (is_on_gpu, taken_s) in [
        (false, [4, 8, 4, 1, 1, 12, 5, 4, 8, 3, 4, 6, 5, 5, 7, 4, 9, 8, 8, 6, 3].map(f64::from)),
        (false, [2, 6, 0, 0, 1, 9, 2, 3, 3, 3, 3, 5, 6, 4, 9, 3, 6, 3, 5, 3, 2].map(f64::from)),
        (true, [1, 1, 1, 1, 1, 2, 2, 1, 3, 3, 2, 3, 6, 2, 8, 2, 12, 7, 7, 9, 4].map(f64::from)),
        (true, [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 3, 6, 2, 8, 2, 9, 5, 6, 7, 5].map(f64::from)),
    ] {
        let (mut pace, whole_s) = (Pace::new(is_on_gpu), taken_s.iter().sum::<f64>());
        assert_eq!(cases.len(), taken_s.len());
        for done in 1..cases.len() {
            pace.note(&cases[done - 1], taken_s[done - 1]);
            let (guess_s, left_s) =
                (pace.seconds_for(cases[done..].iter()).unwrap(), taken_s[done..].iter().sum::<f64>());
            assert!(
                left_s > whole_s * 2.0 / 3.0 || (guess_s / left_s - 1.0).abs() < 0.3,
                "{guess_s} for {left_s}"
            );
        }
    }
}
