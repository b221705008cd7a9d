//! Products that are more precise than the kernels'.

use crate::problem::{Input, Matrices};
use common::build::format::Format;
use common::check::real::Real;
use rayon::prelude::*;
use std::ops::Range;

/// Part of one row of C.
pub struct Strip {
    pub row: usize,
    pub columns: Range<usize>,
}

/// A strip's exact values, and what their errors are measured against.
pub struct Exact {
    pub strip: Strip,
    pub values: Vec<f64>,
    /// The same strip of |A||B|, where that differs.
    magnitudes: Option<Vec<f64>>,
}

impl Exact {
    pub fn magnitude(&self, offset: usize) -> f64 {
        self.magnitudes.as_ref().unwrap_or(&self.values)[offset]
    }
}

/// The sum of `weights[i]` times row i of a matrix, over some columns, with `view` applied to each factor.
pub fn combine_rows<W: Real, T: Real>(
    weights: &[W],
    matrix: &[T],
    columns: Range<usize>,
    view: impl Fn(f64) -> f64,
) -> Vec<f64> {
    let (mut sums, mut lost) =
        (vec![0.0; columns.len()], vec![0.0; if W::FORMAT == Format::F64 { columns.len() } else { 0 }]);
    for (&weight, row) in weights.iter().zip(matrix.chunks_exact(matrix.len() / weights.len())) {
        let weight = view(weight.widen());
        let terms = sums
            .iter_mut()
            .zip(&row[columns.clone()])
            .map(|(sum, entry)| (sum, weight * view(entry.widen())));
        if W::FORMAT == Format::F64 {
            // Kahan's sum, since the reference must be more precise than the kernel.
            for ((sum, term), lost) in terms.zip(&mut lost) {
                let (corrected, before) = (term - *lost, *sum);
                *sum += corrected;
                *lost = (*sum - before) - corrected;
            }
        } else {
            terms.for_each(|(sum, term)| *sum += term);
        }
    }
    sums
}

fn has_signs<T>(matrices: &Matrices<T>) -> bool {
    matches!(matrices.input, Input::Signed | Input::Wide)
}

pub fn exact<T: Real>(matrices: &Matrices<T>, strip: Strip) -> Exact {
    let weights = &matrices.a[strip.row * matrices.shape.k..][..matrices.shape.k];
    Exact {
        values: combine_rows(weights, &matrices.b, strip.columns.clone(), |value| value),
        magnitudes: has_signs(matrices)
            .then(|| combine_rows(weights, &matrices.b, strip.columns.clone(), f64::abs)),
        strip,
    }
}

/// Random-vector products that cover all of C: each row is cut into strips, and each strip is
/// summed with seeded weights. A (B x) gives those sums without the full product.
pub struct Estimate {
    pub strip_width: usize,
    weights: Vec<f64>,
    /// For each row and strip, the weighted sum and the sum of |A||B|.
    expected: Vec<(f64, f64)>,
}

impl Estimate {
    pub fn new<T: Real>(matrices: &Matrices<T>, per_row: usize, row_done: impl Fn() + Sync) -> Self {
        use rand::{Rng, SeedableRng, rngs::SmallRng};
        let (k, n) = (matrices.shape.k, matrices.shape.n);
        let mut random = SmallRng::seed_from_u64(n as u64);
        // Unequal sizes as well as signs, so that swapped columns never cancel.
        let weights: Vec<f64> = (0..n)
            .map(|_| random.random_range(1.0..2.0) * if random.random() { 1.0 } else { -1.0 })
            .collect();
        let strip_width = n.div_ceil(per_row);
        let (count, mut estimate) =
            (n.div_ceil(strip_width), Self { strip_width, weights, expected: Vec::new() });

        let rows_of_b = || matrices.b.par_chunks(n);
        let weighted: Vec<f64> = rows_of_b().flat_map_iter(|row| estimate.sums(row)).collect();
        let total = |part: &[T]| part.iter().map(|entry| entry.widen().abs()).sum::<f64>();
        let totals: Vec<f64> = rows_of_b().flat_map_iter(|row| row.chunks(strip_width).map(total)).collect();
        let of_row = |row: &[T]| {
            row_done();
            let sums = combine_rows(row, &weighted, 0..count, |value| value);
            sums.into_iter().zip(combine_rows(row, &totals, 0..count, f64::abs))
        };
        estimate.expected = matrices.a.par_chunks(k).flat_map_iter(of_row).collect();
        estimate
    }

    fn sums<'a, T: Real>(&'a self, row: &'a [T]) -> impl Iterator<Item = f64> + 'a {
        let dot =
            |(part, weights): (&[T], &[f64])| part.iter().zip(weights).map(|(&x, w)| x.widen() * w).sum();
        row.chunks(self.strip_width).zip(self.weights.chunks(self.strip_width)).map(dot)
    }

    /// The strips of `c` whose sums are furthest off, NaN first.
    pub fn suspects<T: Real>(&self, c: &[T], count: usize) -> Vec<Strip> {
        let n = self.weights.len();
        let per_row = n.div_ceil(self.strip_width);
        let mut scored: Vec<(f64, usize)> = (c.par_chunks(n).enumerate())
            .flat_map_iter(|(row, values)| {
                self.sums(values).zip(row * per_row..).map(|(found, strip)| {
                    let (expected, magnitude) = self.expected[strip];
                    (((found - expected) / magnitude.max(f64::MIN_POSITIVE)).abs(), strip)
                })
            })
            .collect();
        scored.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let locate = |&(_, strip): &(f64, usize)| {
            let first = strip % per_row * self.strip_width;
            Strip { row: strip / per_row, columns: first..n.min(first + self.strip_width) }
        };
        scored.iter().take(count).map(locate).collect()
    }
}
