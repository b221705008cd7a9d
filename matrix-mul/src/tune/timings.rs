//! Timings of candidates, as a text that is short enough to keep in the project.
//!
//! Each line has a family, a precision, m, k and n, and the names of some knobs. Then come the candidates, each as the
//! values of those knobs and its microseconds, as in `gpu f32 333 2311 517 parts,ring_tiling 2,19:46.2 3,19:48.4`.

use crate::gemm::{Gemm, Shape};
use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use common::kernel::format::Format;
use common::tune::space::Knobs;

#[derive(Clone, Debug, PartialEq)]
pub struct Timing {
    pub family: String,
    pub gemm: Gemm,
    pub knobs: Knobs,
    pub microseconds: f64,
}

fn parse_line(line: &str) -> Result<Vec<Timing>> {
    let [family, precision, m, k, n, names, candidates @ ..] =
        &line.split_whitespace().collect::<Vec<_>>()[..]
    else {
        anyhow::bail!("it has too few words");
    };
    let precision = Format::from_str(precision, true).map_err(|problem| anyhow!(problem))?;
    let gemm = Gemm::new(Shape { m: m.parse()?, k: k.parse()?, n: n.parse()? }, precision);
    let timing = |candidate: &&str| {
        let (values, microseconds) = candidate.split_once(':').context("a candidate has no time")?;
        let knobs = names
            .split(',')
            .zip(values.split(','))
            .map(|(name, value)| Ok((name.to_owned(), value.parse()?)));
        Ok(Timing {
            family: (*family).into(),
            gemm,
            knobs: knobs.collect::<Result<_>>()?,
            microseconds: microseconds.parse()?,
        })
    };
    candidates.iter().map(timing).collect()
}

/// A line that starts with `#` is a comment.
pub fn parse(text: &str) -> Result<Vec<Timing>> {
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'));
    let parsed = lines.map(|(number, line)| parse_line(line).with_context(|| format!("line {number}")));
    Ok(parsed.collect::<Result<Vec<_>>>()?.concat())
}

pub fn text(timings: &[Timing]) -> String {
    let head = |Timing { family, gemm: Gemm { shape: Shape { m, k, n }, a, .. }, knobs, .. }: &Timing| {
        format!("{family} {} {m} {k} {n} {}", a.name(), knobs.keys().cloned().collect::<Vec<_>>().join(","))
    };
    let candidate = |timing: &Timing| {
        let values: Vec<_> = timing.knobs.values().map(usize::to_string).collect();
        format!(" {}:{:.1}", values.join(","), timing.microseconds)
    };
    let lines = timings.chunk_by(|first, second| head(first) == head(second));
    lines.map(|line| head(&line[0]) + &line.iter().map(candidate).collect::<String>() + "\n").collect()
}
