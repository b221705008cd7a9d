//! The one place where checks run. It stands between a workload and whatever takes its samples.

use crate::base::digest;
use crate::check::array::{Access, Array, Snapshot};
use crate::check::perturb::Perturber;
use crate::check::verify::Verdict;
use crate::cl::{Buffer, Timeline};
use crate::measure::shortcut;
use crate::measure::workload::{Dataflow, Probe, Shortcuts, Values, Workload};
use crate::results::check::Kind;
use anyhow::Result;
use std::collections::{BTreeMap, HashMap};
use std::ops::DerefMut;

/// What has been seen of one instance, beside its output.
#[derive(Default)]
struct Evidence {
    probe: Option<Verdict>,
    was_perturbed: bool,
    /// A perturbed output that a sample left as it was.
    survivor: Option<String>,
}

pub struct Checker<W> {
    pub workload: W,
    instance: usize,
    /// The copy of the arrays that the latest iteration used.
    copy: usize,
    /// Since the last reset.
    iterations: u64,
    holds_inputs: bool,
    /// What each array that is updated in place holds before every iteration, if they all start afresh.
    starts: Vec<Snapshot>,
    /// The digest of the inputs that lie on the host. Those on the device are frozen.
    host_inputs: u64,
    perturber: Perturber,
    evidence: BTreeMap<usize, Evidence>,
    /// By the digest of the output that was compared.
    verdicts: HashMap<u64, Verdict>,
    /// The first, which stands, where iterations start afresh.
    failure: Option<Verdict>,
}

fn buffers<'a>(arrays: &'a [Array], access: Access) -> impl Iterator<Item = &'a Buffer<u8>> {
    arrays.iter().filter(move |array| array.access == access).filter_map(|array| Some(array.on_device()?.1))
}

fn joint_digest(arrays: &[Array], counts: impl Fn(&Array) -> bool) -> Result<u64> {
    let digests = arrays.iter().filter(|array| counts(array)).map(Array::digest);
    Ok(digest::join(digests.collect::<Result<Vec<_>>>()?))
}

fn is_host_input(array: &Array) -> bool {
    array.access == Access::Input && array.on_device().is_none()
}

fn is_overwritten(array: &&mut Array) -> bool {
    matches!(array.access, Access::Output | Access::Scratch)
}

impl<W: DerefMut<Target: Workload>> Checker<W> {
    pub fn new(workload: W) -> Self {
        Self {
            workload,
            instance: 0,
            copy: 0,
            iterations: 0,
            holds_inputs: false,
            starts: Vec::new(),
            host_inputs: 0,
            perturber: Perturber::default(),
            evidence: BTreeMap::new(),
            verdicts: HashMap::new(),
            failure: None,
        }
    }

    pub fn select(&mut self, instance: usize) {
        self.instance = instance;
        self.workload.select(instance);
    }

    pub fn iterations(&self) -> u64 {
        self.iterations
    }

    pub fn copy(&self) -> usize {
        self.copy
    }

    fn next_copy(&self) -> usize {
        (self.iterations % self.workload.copies() as u64) as usize
    }

    pub fn arrays_of(&mut self, copy: usize) -> Vec<Array<'_>> {
        self.workload.select_copy(copy);
        self.workload.dataflow().arrays()
    }

    pub fn starts_afresh(&mut self) -> bool {
        self.workload.dataflow().starts_afresh()
    }

    /// Whether each iteration needs a `restore` before it, so that none can be batched.
    pub fn runs_singly(&self) -> bool {
        !self.starts.is_empty()
    }

    fn poison(&mut self, copy: usize) -> Result<()> {
        self.arrays_of(copy).iter_mut().filter(is_overwritten).try_for_each(Array::poison)
    }

    /// Says whether the kernels ran.
    pub fn probe(&mut self) -> Result<bool> {
        self.holds_inputs = false;
        if self.starts_afresh() {
            self.poison(0)?;
        }
        let Probe::Ran(verdict) = self.workload.probe()? else { return Ok(false) };
        self.evidence.entry(self.instance).or_default().probe = Some(verdict);
        Ok(true)
    }

    /// Fills every copy, and from then on holds the inputs to what they are.
    fn load(&mut self) -> Result<()> {
        self.workload.select_copy(0);
        self.workload.load()?;
        let (starts_afresh, first) = (self.starts_afresh(), self.arrays_of(0));
        let sources = [Access::Input, Access::InPlace]
            .map(|access| (access, buffers(&first, access).cloned().collect::<Vec<_>>()));
        let in_place = first.iter().filter(|array| starts_afresh && array.access == Access::InPlace);
        (self.starts, self.host_inputs) =
            (in_place.map(Array::snapshot).collect::<Result<_>>()?, joint_digest(&first, is_host_input)?);
        for copy in 0..self.workload.copies() {
            let arrays = self.arrays_of(copy);
            for (access, sources) in sources.iter().filter(|_| copy > 0) {
                buffers(&arrays, *access).zip(sources).try_for_each(|(own, source)| own.copy_from(source))?;
            }
            for input in arrays.iter().filter(|array| array.access == Access::Input) {
                input.on_device().map_or(Ok(()), |(context, buffer)| context.freeze(input.name, buffer))?;
            }
        }
        Ok(())
    }

    /// Goes back to the timed inputs, with poisoned outputs.
    pub fn reset(&mut self) -> Result<()> {
        let starts_afresh = self.starts_afresh();
        if std::mem::replace(&mut self.holds_inputs, true) && starts_afresh {
            self.restore()?;
        } else {
            self.load()?;
        }
        (self.iterations, self.copy) = (0, 0);
        let copies = if starts_afresh { self.workload.copies() } else { 0 };
        (0..copies).try_for_each(|copy| self.poison(copy))
    }

    /// Undoes the latest iteration's updates in place. By that copy's next turn, it has left the caches again.
    pub fn restore(&mut self) -> Result<()> {
        self.workload.select_copy(self.copy);
        let mut arrays = self.workload.dataflow().arrays();
        let in_place = arrays.iter_mut().filter(|array| array.access == Access::InPlace);
        in_place.zip(&self.starts).try_for_each(|(array, start)| array.restore(start))
    }

    pub fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        (self.copy, self.iterations) = (self.next_copy(), self.iterations + 1);
        self.workload.select_copy(self.copy);
        self.workload.enqueue(timeline)
    }

    /// Surrounds iterations whose output counts.
    pub fn sample<T>(&mut self, iterations: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.workload.before_sample()?;
        self.restore()?;
        let first_copy = self.next_copy();
        self.workload.select_copy(first_copy);
        self.perturber.perturb(&mut self.workload.dataflow().arrays())?;
        let outcome = iterations(self)?;
        self.workload.select_copy(first_copy);
        let (arrays, evidence) =
            (self.workload.dataflow().arrays(), self.evidence.entry(self.instance).or_default());
        evidence.was_perturbed |= arrays.iter().any(|array| array.access == Access::Output);
        evidence.survivor = evidence.survivor.take().or(self.perturber.survivor(&arrays)?);
        self.workload.after_sample().map(|()| outcome)
    }

    /// A fingerprint of all that the reference judges.
    pub fn digest(&mut self, copy: usize) -> Result<u64> {
        let is_judged =
            |array: &Array| matches!(array.access, Access::Output | Access::InPlace) || is_host_input(array);
        joint_digest(&self.arrays_of(copy), is_judged)
    }

    /// Compares the latest iteration's output with the reference.
    pub fn compare(&mut self, copy: usize) -> Result<Verdict> {
        let host_inputs = joint_digest(&self.arrays_of(copy), is_host_input)?;
        let mut verdict = self.workload.compare()?;
        if host_inputs != self.host_inputs {
            verdict.overrule("a kernel changed its input");
        }
        Ok(verdict)
    }

    /// The same, unless an output with this digest has been compared.
    fn compare_once(&mut self, digest: u64, copy: usize) -> Result<Verdict> {
        if let Some(known) = self.verdicts.get(&digest) {
            return Ok(known.clone());
        }
        let verdict = self.compare(copy)?;
        self.verdicts.insert(digest, verdict.clone());
        Ok(verdict)
    }

    fn judge_copy(&mut self, copy: usize) -> Result<Verdict> {
        if let Some(failure) = &self.failure {
            return Ok(failure.clone());
        }
        let verdict = match self.workload.dataflow() {
            Dataflow::Running(_) => self.compare(copy),
            Dataflow::Feedback(_) => {
                let digest = digest::join([self.iterations, self.digest(copy)?]);
                self.compare_once(digest, copy)
            }
            _ => {
                let digest = self.digest(copy)?;
                self.compare_once(digest, copy)
            }
        }?;
        self.failure = matches!(verdict, Verdict::Fail(..)).then(|| verdict.clone());
        Ok(verdict)
    }

    /// Judges the latest output of a lone instance, before something overwrites it. The first failure stands.
    pub fn judge(&mut self) -> Result<Verdict> {
        self.judge_copy(self.copy)
    }

    /// The same for every copy that still holds an output.
    pub fn judge_all_copies(&mut self) -> Result<Verdict> {
        let used =
            if self.runs_singly() { 0 } else { self.iterations.min(self.workload.copies() as u64) as usize };
        let latest = self.copy;
        (0..used).filter(|&copy| copy != latest).try_for_each(|copy| self.judge_copy(copy).map(drop))?;
        self.judge()
    }

    /// Adds what the probe and the perturbed outputs showed to the reference's verdict.
    pub fn complete(&mut self, mut verdict: Verdict) -> Verdict {
        verdict.credit(Kind::Reference);
        if self.starts_afresh() {
            verdict.credit(Kind::Digest);
        }
        let Evidence { probe, was_perturbed, survivor } = self.evidence.entry(self.instance).or_default();
        survivor.iter().for_each(|reason| verdict.overrule(reason));
        if *was_perturbed {
            verdict.credit(Kind::Perturbation);
        }
        match probe {
            Some(Verdict::Pass(_)) => verdict.credit(Kind::Probe),
            Some(Verdict::Fail(_, reason)) => verdict.overrule(reason),
            Some(Verdict::Unverified(reason)) => verdict.doubt(reason.clone()),
            None => {}
        }
        verdict
    }

    /// The kernels' seconds in one more iteration, after `change` to each array that it overwrites.
    fn time_after(&mut self, change: impl Fn(&mut Array) -> Result<()>) -> Result<f64> {
        self.restore()?;
        let copy = self.next_copy();
        self.arrays_of(copy).iter_mut().filter(is_overwritten).try_for_each(change)?;
        Timeline::kernel_seconds(|timeline| self.enqueue(timeline))
    }

    /// The last check, since it may replace the inputs. `sampled_s` is the kernels' time in the samples.
    pub fn look_for_shortcuts(&mut self, sampled_s: f64, verdict: &mut Verdict) -> Result<()> {
        if matches!(self.workload.shortcuts(), Shortcuts::Exempt(_)) {
            return Ok(());
        }
        let has_outputs = self.arrays_of(self.copy).iter().any(|array| array.access == Access::Output);
        if has_outputs && shortcut::is_suspect(self.time_after(|array| array.poison())?, sampled_s) {
            let time_on = |values| self.time_after(|array| array.rewrite(values == Values::Generic));
            shortcut::confirm(time_on, "its output is done already")?
                .iter()
                .for_each(|reason| verdict.overrule(reason));
        }
        if let Shortcuts::OnInputs(mut time_on) = self.workload.shortcuts() {
            if shortcut::is_suspect(time_on(Values::Generic)?, time_on(Values::Easy)?.min(sampled_s)) {
                shortcut::confirm(time_on, "its values come to rest")?
                    .iter()
                    .for_each(|reason| verdict.overrule(reason));
            }
        } else if !has_outputs {
            return Ok(());
        }
        verdict.credit(Kind::Shortcut);
        Ok(())
    }
}
