//! `--save-matrices`. A raw file does not say who wrote it, so a list in the folder does.

use crate::check::matrix::Matrix;
use crate::gemm::{Gemm, WIDE};
use anyhow::{Context, Result, ensure};
use common::base::digest;
use common::base::input::{self, MEGABYTE};
use common::kernel::format::Format;
use common::output::atomic;
use std::io::Write;
use std::path::Path;

/// A line for each file that was saved: its digest and its name.
const LIST: &str = ".saved-matrices";
const NUMPY: &str = "npy";

/// NumPy has no bf16, fp8 or int4, so a layer's matrices also go into its own kind of file, widened exactly.
fn endings(gemm: Gemm, format: Format) -> impl Iterator<Item = &'static str> {
    std::iter::once(format.name()).chain((!gemm.is_in(WIDE)).then_some(NUMPY))
}

fn as_numpy(matrix: &Matrix) -> Vec<u8> {
    let (Matrix { rows, columns, .. }, is_whole) =
        (matrix, matches!(matrix.format, Format::Int8 | Format::I32));
    let kind = if is_whole { 'i' } else { 'f' };
    let header = format!("{{'descr': '<{kind}4', 'fortran_order': False, 'shape': ({rows}, {columns})}}");
    let widen =
        |value: f64| if is_whole { (value as i32).to_le_bytes() } else { (value as f32).to_le_bytes() };
    let start = [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes()].concat();
    start.into_iter().chain((0..matrix.len()).flat_map(|index| widen(matrix.get(index)))).collect()
}

/// Refuses to replace any file but one that an earlier run saved. `stems` are those of the products.
pub fn check(folder: &Path, gemm: Gemm, stems: impl Iterator<Item = String>) -> Result<()> {
    let list = input::plain_file(&folder.join(LIST), MEGABYTE).unwrap_or_default();
    let matrices =
        [("a".into(), gemm.a), ("b".into(), gemm.b)].into_iter().chain(stems.map(|stem| (stem, gemm.c)));
    for name in matrices
        .flat_map(|(stem, format)| endings(gemm, format).map(move |ending| format!("{stem}.{ending}")))
    {
        let path = folder.join(&name);
        let is_own = || {
            digest::of_file(&path)
                .is_ok_and(|digest| list.lines().any(|line| line == format!("{digest} {name}")))
        };
        ensure!(
            !path.is_file() || is_own(),
            "--save-matrices would replace {}, which no earlier run saved; name another folder, or delete it",
            path.display()
        );
    }
    Ok(())
}

pub fn save(folder: &Path, gemm: Gemm, stem: &str, matrix: &Matrix) -> Result<()> {
    for ending in endings(gemm, matrix.format) {
        let (name, widened) = (format!("{stem}.{ending}"), (ending == NUMPY).then(|| as_numpy(matrix)));
        let (path, bytes) = (folder.join(&name), widened.as_deref().unwrap_or(matrix.view()));
        // The list comes first, so that a run which is cut short leaves no file that is not on it.
        let list = std::fs::File::options().create(true).append(true).open(folder.join(LIST));
        list.and_then(|mut list| writeln!(list, "{} {name}", digest::hex(bytes)))
            .and_then(|()| atomic::replace(&path, bytes))
            .with_context(|| {
                format!("cannot write {}; give --save-matrices a writable folder", path.display())
            })?;
    }
    Ok(())
}
