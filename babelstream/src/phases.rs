//! The two phases that BabelStream 5.0 times beside its kernels: filling the arrays, and reading them back.

use crate::operation::{ARRAY_NAMES, START};
use crate::variants::{Filling, Stream};
use anyhow::Result;
use common::check::real::Real;
use common::check::verify::{Comparison, Worst};
use common::measure::timing::Sample;

pub struct Phases {
    pub init_s: f64,
    pub read_s: f64,
    /// What was read, against what was filled in.
    pub worst: Worst,
}

/// Overwrites the arrays.
pub fn measure<T: Real>(stream: &mut Stream<T>) -> Result<Phases> {
    stream.arrays.iter().try_for_each(|array| array.poison())?;
    let init_s = Sample::take(1, |_| stream.fill(Filling::Uniform(START)))?.wall_s;
    let (mut read_s, mut worst, mut values) =
        (0.0, Worst::default(), vec![T::nearest(f64::NAN); stream.size]);
    for ((array, name), start) in stream.arrays.iter().zip(ARRAY_NAMES).zip(START) {
        read_s += Sample::take(1, |_| array.read(0, &mut values))?.wall_s;
        let compare = |i: usize| Comparison::exact(name, i, values[i].widen(), T::nearest(start).widen());
        worst = worst.merge(Worst::over(values.len(), compare));
    }
    Ok(Phases { init_s, read_s, worst })
}
