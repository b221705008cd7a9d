//! The figures in which a machine differs most from its base.

use crate::judge::overview::{Bound, Heading, Line, Overview};
use crate::judge::summary::Speed;

#[derive(Clone, Copy)]
pub struct Gap<'o> {
    pub line: &'o Line<'o>,
    /// Of times.
    pub ratio: f64,
}

/// Principal figures come before the rest, however much those differ. A language model's follow from the others, and so come last
/// among them.
pub struct Contrast<'o> {
    pub widest: Option<Gap<'o>>,
    /// Of the other principal figures that go the same way.
    pub narrowest: Option<Gap<'o>>,
    /// Those that differ by more than the narrowest, and less than the widest.
    pub between: Vec<&'o Line<'o>>,
    /// The widest of those that go the other way.
    pub contrary: Option<Gap<'o>>,
    /// The widest of a language model's, if none of them is told above.
    pub of_model: Option<Gap<'o>>,
    /// The principal figures that show no difference.
    pub level: Vec<&'o Line<'o>>,
    /// Whether any figure has a ratio.
    pub is_comparable: bool,
}

fn is_of_model(line: &Line) -> bool {
    line.heading == Heading::Main(Bound::LanguageModel)
}

impl<'o> Contrast<'o> {
    pub fn of(overview: &'o Overview<'o>, machine: usize) -> Self {
        let has_causes = overview.lines.iter().any(|line| {
            line.is_principal() && !is_of_model(line) && overview.versus(line, machine).is_some()
        });
        let leads = |line: &Line| line.is_principal() && !(has_causes && is_of_model(line));
        let all = overview.lines.iter().filter_map(|line| Some((line, overview.versus(line, machine)?)));
        let (differing, level): (Vec<_>, Vec<_>) =
            all.partition(|(_, versus)| matches!(versus.speed, Speed::Faster | Speed::Slower));
        let mut gaps: Vec<_> =
            differing.iter().map(|&(line, versus)| Gap { line, ratio: versus.ratio.ratio }).collect();
        let rank = |gap: &Gap| (leads(gap.line), gap.line.is_principal());
        gaps.sort_by(|a, b| rank(b).cmp(&rank(a)).then(b.ratio.ln().abs().total_cmp(&a.ratio.ln().abs())));
        let agrees = |gap: &Gap| (gap.ratio < 1.0) == (gaps[0].ratio < 1.0);
        let others = || gaps.iter().skip(1).copied();
        let mut agreeing: Vec<_> = others().filter(|gap| agrees(gap) && leads(gap.line)).collect();
        let (widest, contrary) = (gaps.first().copied(), others().find(|gap| !agrees(gap)));
        let tells_model = [widest, contrary].iter().flatten().any(|gap| is_of_model(gap.line));
        Self {
            widest,
            narrowest: agreeing.pop(),
            between: agreeing.iter().map(|gap| gap.line).collect(),
            contrary,
            of_model: others().find(|gap| is_of_model(gap.line) && !tells_model),
            is_comparable: !gaps.is_empty() || !level.is_empty(),
            level: level.into_iter().map(|(line, _)| line).filter(|line| leads(line)).collect(),
        }
    }

    /// Whether some principal figures differ and others do not, so that a mean over all would hide the cause.
    pub fn is_uneven(&self) -> bool {
        let is_principal = |gap: Option<Gap>| gap.is_some_and(|gap| gap.line.is_principal());
        is_principal(self.widest) && (!self.level.is_empty() || is_principal(self.contrary))
    }
}
