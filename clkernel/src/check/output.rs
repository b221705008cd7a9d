//! What is judged together: the fields of one buffer, and those of any others that follow its order.

use crate::check::numbers::Numbers;
use crate::check::order;
use crate::check::standard::{Rerun, Standard};
use crate::check::tally::{self, Tally};
use crate::kernel::buffers::{Contents, POISON};
use crate::manifest::argument::Argument;
use crate::manifest::field::Field;
use anyhow::{Result, bail};
use std::borrow::Cow;

pub struct Output {
    /// With their positions in the manifest.
    arguments: Vec<(usize, Argument)>,
    /// One for each field of each.
    pub standards: Vec<Standard>,
    /// How many elements are valid under each seed.
    lengths: [usize; 2],
}

/// What the reference was given and what it left, by the arguments' positions.
pub struct Trial<'a> {
    pub inputs: &'a Contents,
    pub outputs: &'a Contents,
}

impl Trial<'_> {
    fn valid_length(&self, argument: &Argument, all: &[Argument]) -> Result<usize> {
        let Some(index) = argument.count else { return Ok(argument.length()) };
        let bytes = self.outputs[index].as_ref().or(self.inputs[index].as_ref());
        let count = bytes.zip(all[index].element()).map_or(0, |(bytes, element)| element.scalar.whole(bytes));
        match usize::try_from(count) {
            Ok(count) if count <= argument.length() => Ok(count),
            _ => bail!(
                "the reference leaves {count} in {}, and {} has {} elements; mend the reference or the length",
                all[index].name,
                argument.name,
                argument.length()
            ),
        }
    }
}

/// Makes what lies past the valid elements look untouched.
fn hide_rest(bytes: &mut [u8], valid_bytes: usize, start: Option<&[u8]>, seed: usize) {
    match start {
        Some(start) => bytes[valid_bytes..].copy_from_slice(&start[valid_bytes..]),
        None => bytes[valid_bytes..].fill(POISON[seed]),
    }
}

impl Output {
    /// `first` is the position of the buffer that the others follow, and `rerun` is the timed seed's trial from other
    /// poison and from inputs without their last bits. `of_inputs` is the typical magnitude of the inputs.
    pub fn new(
        all: &[Argument],
        first: usize,
        trials: &[Trial; 2],
        rerun: &Trial,
        of_inputs: f64,
    ) -> Result<Self> {
        let members =
            all.iter().cloned().enumerate().filter(|(index, own)| own.order.unwrap_or(*index) == first);
        let (arguments, is_unordered): (Vec<_>, _) = (members.collect(), all[first].order.is_some());
        let lengths = [trials[0].valid_length(&all[first], all)?, trials[1].valid_length(&all[first], all)?];
        let standard = |index: usize, argument: &Argument, field: &Field| {
            let gather = |contents: &Contents| match argument.gather(field, contents[index].as_ref()?) {
                Cow::Borrowed(_) => contents[index].clone(),
                Cow::Owned(bytes) => Some(bytes.into()),
            };
            let valid = |trial: &Trial, length: usize, seed: usize| {
                let (mut bytes, start) = (gather(trial.outputs)?, gather(trial.inputs));
                if length < argument.length() {
                    let valid_bytes = bytes.len() / argument.length() * length;
                    hide_rest(
                        std::sync::Arc::make_mut(&mut bytes).as_mut_slice(),
                        valid_bytes,
                        start.as_ref().map(|own| &own[..]),
                        seed,
                    );
                }
                Some((bytes, start))
            };
            let ((timed, timed_start), (other, other_start)) =
                (valid(&trials[0], lengths[0], 0)?, valid(&trials[1], lengths[1], 1)?);
            // In another order, a second run says nothing of one number's rounding.
            let again = valid(rerun, lengths[0], 1).filter(|_| !is_unordered);
            let rerun = again
                .as_ref()
                .map(|(output, start)| Rerun { output, start: start.as_ref().map(|own| &own[..]) });
            let mut own = Standard::new(
                field,
                [timed, other],
                timed_start.zip(other_start).map(Into::into),
                rerun,
                of_inputs,
            );
            if is_unordered {
                own.judge_by_values_alone();
            }
            Some(own)
        };
        let fields = arguments
            .iter()
            .flat_map(|(index, own)| own.fields.iter().map(move |field| (*index, own, field)));
        let standards =
            fields.filter_map(|(index, argument, field)| standard(index, argument, field)).collect();
        Ok(Self { arguments, standards, lengths })
    }

    fn is_unordered(&self) -> bool {
        self.arguments[0].1.order.is_some()
    }

    pub fn is_counted(&self) -> bool {
        self.arguments.iter().any(|(_, argument)| argument.count.is_some())
    }

    /// Makes the bytes of each field comparable with the reference's, number by number.
    fn align(&self, found: &mut [Vec<u8>], seed: usize) {
        for (standard, bytes) in self.standards.iter().zip(&mut *found) {
            hide_rest(
                bytes,
                self.lengths[seed] * standard.element_bytes(),
                standard.start(seed).map(|own| own.bytes),
                seed,
            );
        }
        if self.is_unordered() {
            order::arrange(&self.standards, found, self.lengths[seed], seed);
        }
    }

    /// `read` gives the bytes of the argument at a position.
    pub fn judge(
        &self,
        read: impl Fn(usize) -> Result<Vec<u8>>,
        seed: usize,
        tally: &mut Tally,
    ) -> Result<()> {
        let mut found = Vec::new();
        for (index, argument) in &self.arguments {
            let whole = read(*index)?;
            match argument.element() {
                Some(_) => found.push(whole),
                None => found
                    .extend(argument.fields.iter().map(|field| argument.gather(field, &whole).into_owned())),
            }
        }
        self.align(&mut found, seed);
        let preface = if self.is_unordered() { "in the reference's order, " } else { "" };
        for (standard, bytes) in self.standards.iter().zip(&found) {
            tally.add(standard, Numbers { bytes, ..standard.expected(seed) }, seed, preface);
        }
        Ok(())
    }

    /// A kernel that only moves elements about cannot be checked in any order.
    pub fn objection(&self) -> Option<String> {
        let passes_untouched = |seed: usize| {
            let starts = self.standards.iter().map(|standard| Some(standard.start(seed)?.bytes.to_vec()));
            let Some(mut starts) = starts.collect::<Option<Vec<_>>>() else { return false };
            self.align(&mut starts, seed);
            let mut fields = self.standards.iter().zip(&starts);
            fields.all(|(own, bytes)| {
                tally::complaint(own, Numbers { bytes, ..own.expected(seed) }, seed).is_none()
            })
        };
        let name = self.arguments[0].1.name;
        (self.is_unordered() && (0..2).all(passes_untouched)).then(|| {
            format!("in any order, {name} would pass as it starts; take out its order, or write the result to another buffer")
        })
    }
}
